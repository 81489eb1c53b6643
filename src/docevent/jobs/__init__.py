"""Resumable detection jobs, from input paths to an output path."""

from docevent.jobs.job import Job, detect_in_process

__all__ = ["Job", "detect_in_process"]
