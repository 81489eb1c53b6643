"""The context slot: which other sentences enter the encoder with the target."""

from docevent.pipeline.context.base import Context
from docevent.pipeline.context.registry import CONTEXTS, create_context

__all__ = ["CONTEXTS", "Context", "create_context"]
