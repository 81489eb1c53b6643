"""Training. Importing this package doesn't import torch; calling its functions does."""

from docevent.training.api import screen, train

__all__ = ["screen", "train"]
