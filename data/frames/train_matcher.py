"""Trains the matcher on types that the encoder never saw, and writes its weights.

    python data/frames/train_matcher.py DATA MODEL OUTPUT

DATA is the output directory of `prepare.py`. An episode is a random types file and the text to search.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import typer
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits
from type_pools import FULLY_LABELLED_SOURCES, TypePool, read_type_pools

from docevent import Document
from docevent.models.lookup import find_model
from docevent.models.torch_runtime import TorchRuntime, load_network
from docevent.pipeline.arrays import FloatArray
from docevent.pipeline.few_shot.encoding import encode_sentences, get_lowercase_words
from docevent.pipeline.few_shot.features import extract_candidates
from docevent.pipeline.few_shot.spelling import stem_words
from docevent.pipeline.few_shot.support import SupportSet
from docevent.pipeline.inputs import EncoderInput
from docevent.pipeline.tokenization import DocumentTokenizer, TokenizedDocument
from docevent.pipeline.type_examples import TypeExamples

SOURCE_WEIGHTS = {"written": 5, "maven": 3, "news": 2}
EXAMPLE_COUNTS = 0, 0, 1, 2, 3, 5, 5, 5, 8, 10, 10, 10, 20, 30
MAX_TYPE_COUNT = 8
MAX_POSITIVES_PER_TYPE = 60
QUERY_COUNTS = {"positives": 6, "hard_negatives": 4, "background": 200}
BACKGROUND_SENTENCE_COUNT = 2000
HIDDEN_SIZE = 32
BATCH_SIZE = 1024


class CachingRuntime(TorchRuntime):
    """Episodes share their sentences, so each is encoded once."""

    def __init__(self, model: Path) -> None:
        super().__init__(load_network(find_model(model)).eval())
        self._vectors: dict[bytes, FloatArray] = {}

    def encode_inputs(self, inputs: Sequence[EncoderInput], stage: str = "encoder") -> list[FloatArray]:
        keys = [entry.token_ids.tobytes() + entry.pooling_spans.tobytes() for entry in inputs]
        missing = {key: entry for key, entry in zip(keys, inputs, strict=True) if key not in self._vectors}
        self._vectors.update(zip(missing, super().encode_inputs(list(missing.values())), strict=True))
        return [self._vectors[key] for key in keys]


class CachingTokenizer(DocumentTokenizer):
    def __init__(self, model: Path) -> None:
        directory = find_model(model)
        super().__init__(directory.read_tokenizer(), directory.manifest.settings.context.budget)
        self._documents: dict[str, TokenizedDocument] = {}

    def tokenize_sentence(self, text: str) -> TokenizedDocument:
        if text not in self._documents:
            self._documents[text] = super().tokenize_sentence(text)
        return self._documents[text]


class EpisodeSampler:
    def __init__(self, data: Path, model: Path) -> None:
        self._rng = random.Random(0)
        self._runtime, self._tokenizer = CachingRuntime(model), CachingTokenizer(model)
        pools, sentences_by_source = read_type_pools(data)
        self._pools = [pool for pool in pools if pool.is_for_matcher]
        for pool in self._pools:
            for sentences in pool.positives, pool.hard_negatives:
                self._rng.shuffle(sentences)
                del sentences[MAX_POSITIVES_PER_TYPE:]
        self._background = {
            source: self._rng.sample(sentences_by_source[source], BACKGROUND_SENTENCE_COUNT)
            for source in FULLY_LABELLED_SOURCES
        }

    def sample_episode(self) -> tuple[FloatArray, FloatArray]:
        """Return the features and the label of each candidate whose label is known."""
        rng = self._rng
        (source,) = rng.choices(list(SOURCE_WEIGHTS), list(SOURCE_WEIGHTS.values()))
        pools = [pool for pool in self._pools if pool.source == source]
        pools = rng.sample(pools, rng.randint(1, min(len(pools), MAX_TYPE_COUNT)))
        example_count, types = rng.choice(EXAMPLE_COUNTS), {}
        queries = rng.sample(
            self._background.get(source, self._background["news"]), QUERY_COUNTS["background"]
        )
        example_texts = set()
        for index, pool in enumerate(pools):
            positives = rng.sample(pool.positives, len(pool.positives))
            examples = positives[QUERY_COUNTS["positives"] - 2 :][:example_count]
            example_texts.update(sentence.text for sentence in examples)
            queries += [entry for entry in positives if entry not in examples][: QUERY_COUNTS["positives"]]
            queries += rng.sample(
                pool.hard_negatives, min(len(pool.hard_negatives), QUERY_COUNTS["hard_negatives"])
            )
            name = f"T{index}" if examples and rng.random() < 0.15 else pool.name
            has_description = not examples or rng.random() < 0.5
            types[name] = TypeExamples(
                description=(pool.description or pool.name) if has_description else "",
                examples=[self._mark_trigger(pool, sentence) for sentence in examples],
            )
        queries = [sentence for sentence in queries if sentence.text not in example_texts]
        documents = [self._tokenizer.tokenize_sentence(sentence.text) for sentence in queries]
        support = SupportSet(types, self._tokenizer, self._runtime)
        batch = support.whitening.build_batch(encode_sentences(documents, self._tokenizer, self._runtime))
        rows, type_indices, features = extract_candidates(support, batch)
        labels = np.concatenate(list(_iter_labels(queries, documents, pools)))[rows, type_indices]
        return features[labels >= 0], labels[labels >= 0]

    def _mark_trigger(self, pool: TypePool, sentence: Document) -> str:
        event, text = self._rng.choice(pool.get_triggers(sentence)), sentence.text
        return f"{text[: event.start]}[[{event.text}]]{text[event.end :]}"


def _iter_labels(
    sentences: list[Document], documents: list[TokenizedDocument], pools: list[TypePool]
) -> Iterator[FloatArray]:
    """Yield [word_count, type_count]: 1 for a trigger's head word, 0 for a negative, and -1 if unknown."""
    for sentence, tokenized in zip(sentences, documents, strict=True):
        labels = np.zeros((len(tokenized.word_offsets), len(pools)), np.float32)
        stems = stem_words(get_lowercase_words(tokenized, range(len(labels))))
        for column, pool in enumerate(pools):
            if pool.source != sentence.meta["source"]:  # the sentence isn't labelled for this type
                labels[[stem in pool.stems for stem in stems], column] = -1
            pool.label_triggers(sentence, tokenized.word_offsets, labels[:, column])
        yield labels


def fit_matcher(features: torch.Tensor, labels: torch.Tensor, step_count: int) -> dict[str, torch.Tensor]:
    torch.manual_seed(0)
    mean, deviation = features.mean(dim=0), features.std(dim=0).clamp(min=1e-3)
    features = (features - mean) / deviation
    network = nn.Sequential()
    network.hidden, network.activation = nn.Linear(features.shape[1], HIDDEN_SIZE), nn.ReLU()
    network.output = nn.Linear(HIDDEN_SIZE, 1)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=step_count)
    for rows in torch.randint(len(labels), (step_count, BATCH_SIZE)):
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(network(features[rows])[:, 0], labels[rows]).backward()
        optimizer.step()
        scheduler.step()
    weights = network.state_dict()
    weights["hidden.weight"] /= deviation
    weights["hidden.bias"] -= weights["hidden.weight"] @ mean
    return weights


def main(
    data: Path, model: Path, output: Path, episodes: int = 300, steps: int = 2000, bias: float = 1.5
) -> None:
    """BIAS is added to every logit, since the episodes have more hard negatives than real text."""
    sampler = EpisodeSampler(data, model)
    parts = [sampler.sample_episode() for _ in range(episodes)]
    features, labels = (torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True))
    weights = fit_matcher(features, labels, steps)
    weights["output.bias"] += bias
    safetensors.torch.save_file(weights, output)


if __name__ == "__main__":
    typer.run(main)
