"""The definition of one training run of the accuracy tables."""

from dataclasses import dataclass, field
from typing import Any

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BASE_ENCODER = "FacebookAI/roberta-base"


@dataclass(frozen=True)
class Run:
    corpus: str
    """A name for `read_split`."""
    row: str
    """The row of the table. Runs that differ only in `seed` share it."""
    recipe: str
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    control: str | None = None
    """The row of the same corpus that this row is compared with."""

    @property
    def name(self) -> str:
        return f"{self.corpus}/{self.row}/{self.seed}"

    @property
    def record_name(self) -> str:
        return f"runs/{self.corpus}.{self.row}.{self.seed}"
