"""Adapters for transformers with sparse attention, whose results depend on the padded length."""

import math
from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


class SparseAdapter(ABC):
    """Encodes one input at a time, so that its states don't depend on the batch."""

    export_limitation: str
    """Why no ONNX graph is correct at all lengths."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.hidden_size: int = model.config.hidden_size

    def encode_batch(self, ids: Tensor, pooled_mask: Tensor, mask: Tensor | None) -> Tensor:
        """Map three [batch, tokens] tensors to [batch, tokens, hidden_size].

        `pooled_mask` marks the tokens that are in a pooling span.
        """
        if torch.compiler.is_exporting():
            raise NotImplementedError(self.export_limitation)
        lengths = [ids.shape[1]] * len(ids) if mask is None else mask.sum(dim=1).tolist()
        rows = []
        for row, length in enumerate(lengths):
            states = self.encode_input(ids[row, None, :length], pooled_mask[row, None, :length])[0, :length]
            rows.append(functional.pad(states, (0, 0, 0, ids.shape[1] - length)))
        return torch.stack(rows)

    @abstractmethod
    def encode_input(self, ids: Tensor, pooled_mask: Tensor) -> Tensor:
        """Return the states of one unpadded input, possibly followed by padding."""

    def get_max_length(self, position_count: int) -> int:
        """Return the maximum length that stays within `position_count` after padding."""
        return position_count

    def _pad_to_multiple(self, ids: Tensor, multiple: int) -> tuple[Tensor, Tensor]:
        """Return ids and mask. transformers would also pad them, but with a warning."""
        padding = (0, -ids.shape[1] % multiple)
        pad_id = self.model.config.pad_token_id or 0
        return functional.pad(ids, padding, value=pad_id), functional.pad(torch.ones_like(ids), padding)


class LongformerAdapter(SparseAdapter):
    export_limitation = "the shape of Longformer's global attention depends on the input"

    def encode_input(self, ids: Tensor, pooled_mask: Tensor) -> Tensor:
        window_sizes = self.model.config.attention_window
        ids, mask = self._pad_to_multiple(ids, math.lcm(*window_sizes))
        is_global = torch.zeros_like(ids)
        is_global[:, 0] = 1
        if pooled_mask[:, 1:].sum() <= max(window_sizes):  # more global tokens would make the cost quadratic
            is_global[:, 1 : pooled_mask.shape[1]] = pooled_mask[:, 1:]
        states: Tensor = self.model(input_ids=ids, attention_mask=mask, global_attention_mask=is_global)[0]
        return states


class BigBirdAdapter(SparseAdapter):
    """BigBird switches to full attention permanently on a short input, so short inputs go to a copy."""

    export_limitation = "BigBird's sparse attention pattern depends on the input length"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.block_size: int = model.config.block_size
        self.max_dense_length: int = (5 + 2 * model.config.num_random_blocks) * self.block_size
        self.dense_model = deepcopy(model, {id(parameter): parameter for parameter in model.parameters()})
        self.dense_model.set_input_embeddings(model.get_input_embeddings())  # shares its forward hooks
        self.dense_model.set_attention_type("original_full")

    def get_max_length(self, position_count: int) -> int:
        if position_count <= self.max_dense_length:
            return position_count
        return position_count - position_count % self.block_size

    def encode_input(self, ids: Tensor, pooled_mask: Tensor) -> Tensor:
        if ids.shape[1] <= self.max_dense_length:
            states: Tensor = self.dense_model.to(ids.device).train(self.model.training)(input_ids=ids)[0]
            return states
        ids, mask = self._pad_to_multiple(ids, self.block_size)
        with torch.autocast(ids.device.type, enabled=False):  # block-sparse attention fails on mixed dtypes
            sparse_states: Tensor = self.model(input_ids=ids, attention_mask=mask)[0]
        return sparse_states


class ReformerAdapter(SparseAdapter):
    """Calls the layers under ordinary autograd, which uses more memory than `ReformerModel.forward`.

    That method reseeds torch from the operating system and stores one dropout seed per layer, so its
    gradients are wrong when several calls share a backward pass. It has no option to disable either.
    """

    export_limitation = "Reformer's chunking and hashing depend on the input length"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.hidden_size *= 2  # two concatenated residual streams
        attentions = [layer.attention.self_attention for layer in model.encoder.layers]
        self.chunk_lengths: list[int] = [attention.chunk_length for attention in attentions]
        for attention in attentions:
            if hasattr(attention, "hash_seed"):
                attention.hash_seed = None  # see `_FixedRotations`
                # If unset, it would depend on the first input. The paper uses two buckets per chunk.
                chunk_count = model.config.max_position_embeddings // attention.chunk_length
                attention.num_buckets = attention.num_buckets or 2 * min(max(chunk_count, 1), 64)

    def get_max_length(self, position_count: int) -> int:
        if self.model.config.axial_pos_embds:
            position_count = min(position_count, math.prod(self.model.config.axial_pos_shape))
        aligned_length = position_count - position_count % math.lcm(*self.chunk_lengths)
        return aligned_length or min(position_count, *self.chunk_lengths)

    def encode_input(self, ids: Tensor, pooled_mask: Tensor) -> Tensor:
        model, is_chunked = self.model, ids.shape[1] > min(self.chunk_lengths)
        ids, mask = self._pad_to_multiple(ids, math.lcm(*self.chunk_lengths) if is_chunked else 1)
        if model.config.axial_pos_embds:
            model.embeddings.position_embeddings.eval()  # in training mode it requires the maximum length
        attention_stream = feed_forward_stream = model.embeddings(input_ids=ids)
        for layer in model.encoder.layers:
            with _FixedRotations(model.config.hash_seed or 0):
                attended = layer.attention(feed_forward_stream, attention_mask=mask).hidden_states
            attention_stream = attention_stream + attended
            feed_forward_stream = feed_forward_stream + layer.feed_forward(attention_stream)
        states = model.encoder.layer_norm(torch.cat([attention_stream, feed_forward_stream], dim=-1))
        return functional.dropout(states, model.encoder.dropout, model.training)


class _FixedRotations(TorchFunctionMode):
    """Makes Reformer's hashing use the same random rotations in every call and on every device.

    Its `hash_seed` option reseeds the global generator in each layer, which would also repeat dropout masks.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.seed = seed

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.randn:
            return torch.randn(*args, generator=torch.Generator().manual_seed(self.seed)).to(**kwargs)
        return func(*args, **(kwargs or {}))


def create_sparse_adapter(model: Any) -> SparseAdapter | None:
    match model.config.model_type:
        case "longformer":
            return LongformerAdapter(model)
        case "big_bird" if model.config.attention_type == "block_sparse":
            return BigBirdAdapter(model)
        case "reformer":
            return ReformerAdapter(model)
    return None
