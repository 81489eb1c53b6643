"""Renders plain dicts as self-contained HTML pages or text. This package imports no other docevent module."""

from docevent.rendering.events import render_event_report, render_notebook_frame, render_server_page
from docevent.rendering.explanation import describe_explanation
from docevent.rendering.scores import render_score_report

__all__ = [
    "describe_explanation",
    "render_event_report",
    "render_notebook_frame",
    "render_score_report",
    "render_server_page",
]
