"""The context `packed`: consecutive segments fill one input, and all of them are tagged."""

from collections.abc import Iterator

from docevent.pipeline.context.base import Context


class PackedContext(Context):
    def iter_targets(self) -> Iterator[range]:
        segments = self.tokenized.segments
        start = 0
        for index, segment in enumerate(segments):
            if segment.tokens.stop - segments[start].tokens.start > self.tokenizer.available_length:
                yield range(start, index)
                start = index
        if segments:
            yield range(start, len(segments))
