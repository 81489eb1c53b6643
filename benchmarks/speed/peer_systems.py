"""The peer systems. Their heads are untrained, and biased to predict "O" as a trained head mostly does."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.records import describe_machine
from benchmarks.speed.labels import DEFAULT_PIPELINE, SPAN_MARKER, TUNED_PIPELINE
from benchmarks.speed.options import PEER_ENCODER
from benchmarks.speed.texts import split_into_sentences
from benchmarks.speed.throughput import System
from docevent.concurrency import map_in_threads
from docevent.resource_limits import get_cpu_count

REPOSITORY_ROOT = Path(__file__).parents[2]


def list_bio_tags(event_types: list[str]) -> list[str]:
    return ["O", *(f"{prefix}-{event_type}" for event_type in event_types for prefix in "BI")]


def build_pipelines(event_types: list[str], device: str = "cpu") -> dict[str, System]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    def build_pipeline(dtype: torch.dtype) -> Any:
        model = transformers.AutoModelForTokenClassification.from_pretrained(
            PEER_ENCODER, id2label=dict(enumerate(list_bio_tags(event_types))), dtype=dtype
        )
        model.classifier.bias.data[0] = 10
        return transformers.pipeline(
            "token-classification",
            model,
            tokenizer=transformers.AutoTokenizer.from_pretrained(PEER_ENCODER),
            aggregation_strategy="first",
            stride=64,
            device=device,
        )

    has_bf16 = device != "cpu" or not {"avx512_bf16", "amx_int8"}.isdisjoint(describe_machine()["features"])
    tuned_pipeline = build_pipeline(torch.bfloat16 if has_bf16 else torch.float32)
    return {
        DEFAULT_PIPELINE: build_pipeline(torch.float32),
        TUNED_PIPELINE: lambda texts: tuned_pipeline(
            sorted(split_into_sentences(texts), key=len), batch_size=32
        ),
    }


def build_ctranslate2_encoder() -> System:
    """int8 on sorted sentences, with a single-threaded call for each core. It has no head and no decoding."""
    import ctranslate2

    core_count, tokenizer = get_cpu_count(), transformers.AutoTokenizer.from_pretrained(PEER_ENCODER)
    with tempfile.TemporaryDirectory() as directory:
        ctranslate2.converters.TransformersConverter(PEER_ENCODER).convert(
            directory, quantization="int8", force=True
        )
        encoder = ctranslate2.Encoder(
            directory, compute_type="int8", inter_threads=core_count, intra_threads=1
        )

    def encode_batch(token_ids: list[list[int]]) -> None:
        encoder.forward_batch(token_ids)

    def encode_texts(texts: list[str]) -> None:
        token_ids = sorted(tokenizer(split_into_sentences(texts), truncation=True)["input_ids"], key=len)
        map_in_threads(
            encode_batch, [token_ids[i : i + 16] for i in range(0, len(token_ids), 16)], core_count
        )

    return encode_texts


@contextmanager
def start_peer_worker(
    python: Path, name: str, event_types: list[str]
) -> Iterator[tuple[System, dict[str, str]]]:
    """Run a peer that requires an older transformers under `python`, and yield it with its versions."""
    command = [python.absolute(), "-m", "benchmarks.speed.peer_worker", name, *list_bio_tags(event_types)]
    with subprocess.Popen(
        command, cwd=REPOSITORY_ROOT, text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:

        def read_response() -> Any:
            if not (line := process.stdout.readline()):
                raise SystemExit(f"The {name} worker exited. Install it for {python}, or omit --peer-python.")
            return json.loads(line)

        def detect_events(texts: list[str]) -> None:
            inputs = split_into_sentences(texts) if name == SPAN_MARKER else texts
            print(json.dumps(inputs), file=process.stdin, flush=True)
            if span_count := read_response():
                raise RuntimeError(f"{name} predicted {span_count} spans; expected 0.")

        yield detect_events, read_response()
