"""Continues an encoder's masked language modelling on a corpus's text (Gururangan and others, 2020)."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from transformers import (
    AutoModelForMaskedLM,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    Trainer,
    TrainingArguments,
)

from docevent import Document
from docevent.segmentation import split_sentences

EPOCH_COUNT = 5
MAX_SENTENCE_TOKENS = 128


def pretrain_encoder(name: str, documents: Sequence[Document], output: Path) -> None:
    """Save the encoder to `output`. A checkpoint without a language modelling head gets a new one."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForMaskedLM.from_pretrained(name)
    model.get_input_embeddings().requires_grad_(False)
    sentences = [entry.text[start:end] for entry in documents for start, end in split_sentences(entry)]
    with TemporaryDirectory() as directory:
        arguments = TrainingArguments(
            directory,
            num_train_epochs=EPOCH_COUNT,
            per_device_train_batch_size=16,
            learning_rate=1e-4,
            warmup_steps=0.1,
            train_sampling_strategy="group_by_length",
            save_strategy="no",
        )
        examples = [tokenizer(text, truncation=True, max_length=MAX_SENTENCE_TOKENS) for text in sentences]
        Trainer(model, arguments, DataCollatorForLanguageModeling(tokenizer), examples).train()
    model.base_model.save_pretrained(output)
    tokenizer.save_pretrained(output)
