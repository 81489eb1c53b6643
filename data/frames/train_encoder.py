"""Trains the encoder of `frames` on episodes: a few examples of a few types, against every other word.

    python data/frames/train_encoder.py DATA OUTPUT_DIRECTORY

DATA is the output directory of `prepare.py`. The result is a model directory whose head is untrained.
"""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
import typer
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize
from transformers import get_linear_schedule_with_warmup
from type_pools import FULLY_LABELLED_SOURCES, TypePool, read_type_pools

import docevent
from docevent import Document, segmentation
from docevent.config import Settings
from docevent.pipeline.few_shot.spelling import describe_type, stem_words
from docevent.pipeline.inputs import EncoderInput, build_input
from docevent.training.dataset import build_examples
from docevent.training.distributed import ProcessGroup
from docevent.training.export import export_model
from docevent.training.initialization import initialize_model
from docevent.training.labels import build_gold_labels
from docevent.training.model import TrainableModel
from docevent.training.objective import Objective
from docevent.training.pruning import plan_pruning, prune_network

logger = logging.getLogger("docevent")

TYPES_PER_EPISODE = {"written": 4, "framenet": 4, "maven": 2, "news": 1}
HARD_NEGATIVES_PER_TYPE = {"written": 2, "framenet": 1, "maven": 1, "news": 1}
POSITIVES_PER_TYPE = 4
TOPIC_WINDOW = 12
NAME_ONLY_RATIO = 0.3
DESCRIPTION_LOSS_WEIGHT = 0.5
CALIBRATION_SENTENCE_COUNT = 1500
BATCH_TOKENS = 1024


class Episode(NamedTuple):
    sentence_inputs: list[EncoderInput]
    description_inputs: list[EncoderInput]
    targets: Tensor
    """[word_count, type_count] 1 for a trigger's head word, 0 for a negative, and -1 if unknown."""


class EpisodeSampler:
    def __init__(self, pools: Sequence[TypePool], model: TrainableModel) -> None:
        self._rng = random.Random(0)
        self._tokenizer = model.tokenizer
        self._tokenize_sentence = cache(model.tokenizer.tokenize_sentence)
        self._pools = {
            source: [pool for pool in pools if pool.source == source] for source in TYPES_PER_EPISODE
        }

    def sample_episode(self) -> Episode:
        pools = [pool for source in TYPES_PER_EPISODE for pool in self._sample_pools(source)]
        sentences = []
        for pool in pools:
            sentences += self._rng.sample(pool.positives, POSITIVES_PER_TYPE)
            negative_count = min(HARD_NEGATIVES_PER_TYPE[pool.source], len(pool.hard_negatives))
            sentences += self._rng.sample(pool.hard_negatives, negative_count)
        descriptions = [
            describe_type(pool.name, "" if self._rng.random() < NAME_ONLY_RATIO else pool.description)
            for pool in pools
        ]
        return Episode(
            [self._build_input(sentence.text) for sentence in sentences],
            list(map(self._build_input, descriptions)),
            torch.cat([self._build_targets(sentence, pools) for sentence in sentences]),
        )

    def _sample_pools(self, source: str) -> list[TypePool]:
        """Adjacent written types share a topic or verbs, and a frame with few sentences is rarely sampled."""
        pools, count = self._pools[source], TYPES_PER_EPISODE[source]
        if source == "written":
            start = self._rng.randrange(len(pools))
            return self._rng.sample((2 * pools)[start : start + TOPIC_WINDOW], count)
        weights = [min(len(pool.positives), 200) ** 0.7 for pool in pools]
        return list(dict.fromkeys(self._rng.choices(pools, weights, k=count)))

    def _build_input(self, text: str) -> EncoderInput:
        return build_input(self._tokenizer, self._tokenize_sentence(text), range(1))

    def _build_targets(self, sentence: Document, pools: list[TypePool]) -> Tensor:
        tokenized = self._tokenize_sentence(sentence.text)
        stems = stem_words([word.lower() for word in tokenized.get_word_texts(tokenized.segments[0].words)])
        offsets, source = tokenized.word_offsets[: len(stems)], sentence.meta["source"]
        targets = torch.zeros(len(stems), len(pools))
        for column, pool in enumerate(pools):
            is_own_source = source == pool.source
            if not (is_own_source and source in (*FULLY_LABELLED_SOURCES, "written")):
                targets[[stem in pool.stems for stem in stems], column] = -1
            if is_own_source and source == "framenet":  # a word with another frame is a negative
                for event in sentence.events or ():
                    targets[segmentation.find_overlapping(offsets, event.start, event.end), column] = 0
            pool.label_triggers(sentence, offsets, targets.numpy()[:, column])
        return targets


class EpisodeLoss(nn.Module):
    """Classifies each word by its cosine with each type's description, and with its other examples."""

    def __init__(self) -> None:
        super().__init__()
        self.scales = nn.Parameter(torch.tensor([14.0, 14.0]))
        self.biases = nn.Parameter(torch.tensor([-9.0, -9.0]))

    def forward(self, sentences: list[Tensor], descriptions: list[Tensor], targets: Tensor) -> Tensor:
        words = torch.cat(sentences)
        mean = words.mean(dim=0)
        words = normalize(words - mean)
        sentence_indices = torch.arange(len(sentences)).repeat_interleave(
            torch.tensor([len(vectors) for vectors in sentences])
        )
        rows, columns = (targets == 1).nonzero(as_tuple=True)
        # [sentence_count, type_count, example_count]; a sentence is never scored against itself.
        is_example = (sentence_indices[rows] != torch.arange(len(sentences))[:, None])[:, None] & (
            columns == torch.arange(targets.shape[1])[:, None]
        )
        centroids = normalize(is_example.float() @ words[rows], dim=-1)
        description_vectors = normalize(torch.stack([vectors.mean(dim=0) for vectors in descriptions]) - mean)
        cosines = torch.stack(
            [(centroids[sentence_indices] @ words[..., None])[..., 0], words @ description_vectors.T], dim=-1
        )
        is_known = targets >= 0
        logits = self.scales * cosines[is_known] + self.biases
        losses = binary_cross_entropy_with_logits(
            logits, targets[is_known][:, None].expand_as(logits), reduction="none"
        )
        return losses.sum(dim=0) @ torch.tensor([1, DESCRIPTION_LOSS_WEIGHT]) / len(rows)


def create_pruned_model(settings: Settings, sentences: list[Document]) -> TrainableModel:
    """With a random head, pruning preserves the pretrained word vectors in no particular direction."""
    model = initialize_model(settings, {event.type for entry in sentences for event in entry.events or ()})
    documents = list(map(model.tokenizer.tokenize_document, sentences))
    labels = [build_gold_labels(entry, model.tag_set, settings.train, Counter()) for entry in documents]
    if plan := plan_pruning(model.network, settings, has_trained_head=False):
        objective = Objective(model, build_examples(model, documents, labels))
        prune_network(objective, plan.shape, ProcessGroup(settings.train, "cpu"))
    return model


def train_encoder(model: TrainableModel, sampler: EpisodeSampler, episode_count: int, rate: float) -> None:
    network, compute_loss = model.network.train(), EpisodeLoss()
    parameters = [parameter for parameter in network.encoder.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        [{"params": parameters}, {"params": compute_loss.parameters(), "lr": 1e-2}], rate, fused=True
    )
    scheduler = get_linear_schedule_with_warmup(optimizer, episode_count // 20, episode_count)
    loss_sum = 0.0
    for index in range(1, episode_count + 1):
        sentences, descriptions, targets = sampler.sample_episode()
        vectors = [rows[1:] for rows in network.encode_inputs(sentences + descriptions, BATCH_TOKENS)]
        loss = compute_loss(vectors[: len(sentences)], vectors[len(sentences) :], targets)
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        loss_sum += loss.item()
        if index % 100 == 0:
            logger.info("Episode %d of %d: loss %.3f", index, episode_count, loss_sum / 100)
            loss_sum = 0.0
    network.eval()


def average_weights(encoder: nn.Module, initial_encoder: nn.Module) -> None:
    """Training merges the vectors of words that are never triggers. The average keeps them apart."""
    for weight, initial_weight in zip(encoder.parameters(), initial_encoder.parameters(), strict=True):
        weight.data.lerp_(initial_weight.data, 0.5)


def save_model(model: TrainableModel, sentences: list[Document], output_directory: Path) -> None:
    output_directory.mkdir(parents=True)
    sample_input = build_input(model.tokenizer, model.tokenizer.tokenize_document(sentences[0]), range(1))
    export_model(
        model,
        sample_input,
        lambda runtime: docevent.evaluate(sentences[:10], model=model.create_detector(runtime)),
        output_directory,
    )


def main(
    data: Path,
    output_directory: Path,
    episodes: int = 2200,
    learning_rate: float = 4e-4,
    layers: int = 4,
    attention_heads: int = 6,
    feed_forward_size: int = 448,
) -> None:
    logging.basicConfig(format="%(asctime)s %(message)s")
    logger.setLevel(logging.INFO)
    pools, sentences_by_source = read_type_pools(data)
    shape = {"layers": layers, "attention_heads": attention_heads, "feed_forward_size": feed_forward_size}
    settings = Settings().with_overrides({"encoder": shape, "context.budget": 128, "export.weights": "torch"})
    sentences = random.Random(0).sample(
        sentences_by_source["news"] + sentences_by_source["written"], CALIBRATION_SENTENCE_COUNT
    )
    model = create_pruned_model(settings, sentences)
    sampler = EpisodeSampler([pool for pool in pools if not pool.is_for_matcher], model)
    initial_encoder = deepcopy(model.network.encoder)
    train_encoder(model, sampler, episodes, learning_rate)
    average_weights(model.network.encoder, initial_encoder)
    save_model(model, sentences, output_directory)


if __name__ == "__main__":
    typer.run(main)
