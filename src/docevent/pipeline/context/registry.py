"""The context class for each value of `context.kind`."""

from docevent.config import Settings
from docevent.pipeline.context import heuristics
from docevent.pipeline.context.base import Context
from docevent.pipeline.context.learned import LearnedContext
from docevent.pipeline.context.packed import PackedContext
from docevent.pipeline.runtime import Runtime
from docevent.pipeline.tokenization import DocumentTokenizer, TokenizedDocument

CONTEXTS: dict[str, type[Context]] = {
    "none": Context,
    "packed": PackedContext,
    "left": heuristics.LeftContext,
    "right": heuristics.RightContext,
    "neighbors": heuristics.NeighborsContext,
    "similar": heuristics.SimilarContext,
    "coreference": heuristics.CoreferenceContext,
    "learned": LearnedContext,
}


def create_context(
    tokenized: TokenizedDocument, tokenizer: DocumentTokenizer, settings: Settings, runtime: Runtime
) -> Context:
    return CONTEXTS[settings.context.kind](tokenized, tokenizer, settings, runtime)
