"""The encoder slot: how tokens become word vectors."""

from docevent.nn.encoders.base import Encoder
from docevent.nn.encoders.loading import build_encoder, load_pretrained_encoder

__all__ = ["Encoder", "build_encoder", "load_pretrained_encoder"]
