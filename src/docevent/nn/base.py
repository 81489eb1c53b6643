"""The interface that all network components share."""

from typing import ClassVar, Literal

from torch import Tensor, nn

from docevent.config import Settings

ParameterGroups = dict[Literal["pretrained", "output"], list[nn.Parameter]]
ExportInputs = dict[str, tuple[Tensor, tuple[int, ...]]]
"""A stage's inputs by name, each as an example tensor and its dynamic dimensions."""


class NetworkComponent(nn.Module):
    shape_keys: ClassVar[tuple[str, ...]] = ()
    """The settings that must be equal for `init` to reuse a trained head with this component."""
    has_label_dimensions: ClassVar[bool] = False
    """Whether a stage's weights are indexed by types or labels, so `init` reuses them with the head."""

    @classmethod
    def get_setting_keys(cls, settings: Settings) -> set[str]:
        """Return the keys that affect this component under `settings`."""
        return set(cls.shape_keys)

    @classmethod
    def validate_settings(cls, settings: Settings) -> None:
        """Raise SettingError for a combination that this component doesn't support."""

    def get_parameter_groups(self) -> ParameterGroups:
        """Return the parameters whose learning rate isn't `train.new_learning_rate`."""
        return {}

    def get_export_inputs(self) -> ExportInputs:
        """Required for a stage, which is a direct child of `Network`."""
        raise NotImplementedError
