"""Compares the events of typeset articles with those of their plain text.

python -m benchmarks.accuracy.typeset CORPUS [--split dev] [--output-directory DIR]

CORPUS holds news articles in any readable format. Requires `soffice` with English hyphenation patterns, and
`pdflatex` with the Latin Modern fonts. The test split writes `benchmarks/results/typeset.json`.
"""

import hashlib
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Literal, NamedTuple

import typer

import docevent
from benchmarks.records import Record, describe_machine, write_record
from docevent import Document

ARTICLE_COUNT = 20
WORD_COUNT_RANGE = range(900, 2000)
NOTE_COUNT = 4
CONTEXT_LENGTH = 10
"""The number of letters on each side that identify the position of a trigger."""
RUNNING_HEADER = "Inquiry into the Harbour Bombing"
SUPPORTED_TEXT = re.compile(r"[\n -~£áàâäçéèêëíîïñóôöúüÉ‘’“”–—]*")
"""The characters that pdflatex typesets without further packages."""

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "-": "-{}"}
)
LATEX_TEMPLATE = r"""\documentclass[twocolumn,11pt]{article}
\usepackage[T1]{fontenc}\usepackage{lmodern}\usepackage[b5paper,margin=25mm]{geometry}
\pagestyle{myheadings}\markright{%(header)s}\sloppy
\title{%(title)s}\author{}\date{}
\begin{document}\maketitle
%(body)s
\end{document}
"""
ODF_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        "office": "office",
        "style": "style",
        "text": "text",
        "fo": "xsl-fo-compatible",
    }.items()
)
ODF_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<office:document %(namespaces)s office:version="1.3"
 office:mimetype="application/vnd.oasis.opendocument.text"><office:styles>
<style:style style:name="Body" style:family="paragraph">
<style:paragraph-properties fo:text-align="%(alignment)s" fo:margin-bottom="2mm"/>
<style:text-properties fo:font-size="12pt" fo:language="en" fo:country="US" fo:hyphenate="true"/>
</style:style>
<style:style style:name="Headline" style:family="paragraph">
<style:paragraph-properties fo:margin-bottom="4mm"/><style:text-properties fo:font-size="16pt"/>
</style:style>
<style:style style:name="Note" style:family="paragraph">
<style:text-properties fo:font-size="10pt" fo:language="en" fo:country="US" fo:hyphenate="true"/>
</style:style>
<style:style style:name="Anchor" style:family="text"><style:text-properties style:text-position="super 58%%"/>
</style:style>
<text:notes-configuration text:note-class="footnote" text:citation-body-style-name="Anchor"/></office:styles>
<office:automatic-styles><style:page-layout style:name="Page">
<style:page-layout-properties fo:page-width="176mm" fo:page-height="250mm" fo:margin="20mm">
<style:columns fo:column-count="2" fo:column-gap="5mm"/></style:page-layout-properties>
<style:header-style><style:header-footer-properties fo:margin-bottom="5mm"/></style:header-style>
<style:footer-style><style:header-footer-properties fo:margin-top="5mm"/></style:footer-style>
</style:page-layout></office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="Page">
<style:header><text:p>%(header)s</text:p></style:header>
<style:footer><text:p>Page <text:page-number/> of <text:page-count/></text:p></style:footer>
</style:master-page></office:master-styles>
<office:body><office:text><text:p text:style-name="Headline">%(title)s</text:p>%(body)s</office:text>
</office:body></office:document>
"""
ODF_NOTE = (
    '<text:note text:note-class="footnote"><text:note-citation/><text:note-body>'
    '<text:p text:style-name="Note">{}</text:p></text:note-body></text:note>'
)


@dataclass(frozen=True)
class Article:
    id: str
    title: str
    paragraphs: list[str]
    notes: list[str]

    @property
    def plain_text(self) -> str:
        return "\n\n".join([self.title, *self.paragraphs, *self.notes])

    def format_paragraphs(self, escape_text: Callable[[str], str], note_template: str) -> list[str]:
        """Return the paragraphs as markup, with the notes attached to evenly spaced words."""
        tokens = re.split(r"(?<=\S)(?=\s)", "\n".join(map(escape_text, self.paragraphs)))
        for number, note in enumerate(self.notes, 1):
            tokens[number * len(tokens) // (NOTE_COUNT + 1)] += note_template.format(escape_text(note))
        return "".join(tokens).split("\n")


def select_articles(corpus: Path, split: str) -> list[Article]:
    """Order the articles by the hash of their id. The first `ARTICLE_COUNT` are test, the next are dev."""
    articles = {}
    for document in docevent.read(corpus):
        blocks = [" ".join(line.split()) for line in document.text.splitlines() if line.strip()]
        if (
            len(document.text.split()) in WORD_COUNT_RANGE
            and len(blocks) > 3 * NOTE_COUNT
            and SUPPORTED_TEXT.fullmatch(document.text)
        ):
            article = Article(str(document.id), blocks[0], blocks[1:-NOTE_COUNT], blocks[-NOTE_COUNT:])
            articles[hashlib.sha256(article.id.encode()).digest()] = article
    start = 0 if split == "test" else ARTICLE_COUNT
    return [articles[key] for key in sorted(articles)[start : start + ARTICLE_COUNT]]


def run_command(directory: Path, *arguments: str) -> None:
    subprocess.run(arguments, cwd=directory, check=True, stdin=subprocess.DEVNULL, capture_output=True)


def typeset_with_latex(articles: list[Article], directory: Path) -> list[Path]:
    for index, article in enumerate(articles):
        paragraphs = article.format_paragraphs(lambda text: text.translate(LATEX_ESCAPES), r"\footnote{{{}}}")
        title = article.title.translate(LATEX_ESCAPES)
        markup = LATEX_TEMPLATE % {"header": RUNNING_HEADER, "title": title, "body": "\n\n".join(paragraphs)}
        (directory / f"latex-{index}.tex").write_text(markup, encoding="utf-8")
        run_command(directory, "pdflatex", "-halt-on-error", "-no-shell-escape", f"latex-{index}.tex")
    return [directory / f"latex-{index}.pdf" for index in range(len(articles))]


def typeset_with_libreoffice(articles: list[Article], directory: Path, extension: str) -> list[Path]:
    paths = [directory / f"libreoffice-{index}.fodt" for index in range(len(articles))]
    for index, (article, path) in enumerate(zip(articles, paths, strict=True)):
        paragraphs = article.format_paragraphs(escape, ODF_NOTE)
        fields = {
            "namespaces": ODF_NAMESPACES,
            "alignment": "start" if index % 2 else "justify",
            "header": RUNNING_HEADER,
            "title": escape(article.title),
            "body": "".join(f'<text:p text:style-name="Body">{text}</text:p>' for text in paragraphs),
        }
        path.write_text(ODF_TEMPLATE % fields, encoding="utf-8")
    profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
    run_command(directory, "soffice", profile, "--headless", "--convert-to", extension, *map(str, paths))
    return [path.with_suffix(f".{extension}") for path in paths]


class Occurrence(NamedTuple):
    """An event, located by letters only, since typesetting changes offsets, spaces and punctuation."""

    key: tuple[int, str, str]
    """The document's index, the event's type, and the trigger."""
    left_context: str
    right_context: str


def list_occurrences(documents: Iterable[Document]) -> list[Occurrence]:
    def extract_letters(text: str) -> str:
        return re.sub(r"[^a-z]", "", text.lower())

    return [
        Occurrence(
            (index, event.type, extract_letters(document.text[event.start : event.end])),
            extract_letters(document.text[: event.start])[-CONTEXT_LENGTH:],
            extract_letters(document.text[event.end :])[:CONTEXT_LENGTH],
        )
        for index, document in enumerate(documents)
        for event in document.events or ()
    ]


def compare_events(expected: list[Occurrence], actual: list[Occurrence]) -> Record:
    """Match events one to one. One context may differ, since a footnote may precede or follow a paragraph."""
    unmatched = list(actual)
    for key, left_context, right_context in expected:
        for other in unmatched:
            if other.key == key and (
                other.left_context == left_context or other.right_context == right_context
            ):
                unmatched.remove(other)
                break
    kept_count, gained_count = len(actual) - len(unmatched), len(unmatched)
    return {
        "kept": kept_count,
        "gained": gained_count,
        "kept_percent": round(100 * kept_count / len(expected), 2),
        "gained_percent": round(100 * gained_count / len(expected), 2),
    }


def main(corpus: Path, split: Literal["dev", "test"] = "test", output_directory: Path | None = None) -> None:
    """Print the events kept and gained. The typeset files are kept only in `output_directory`."""
    articles, detector = select_articles(corpus, split), docevent.load("news")
    expected = list_occurrences(detector.detect_many(article.plain_text for article in articles))
    results = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (output_directory or Path(temporary_directory)).resolve()
        directory.mkdir(parents=True, exist_ok=True)
        for name, paths in {
            "latex-pdf": typeset_with_latex(articles, directory),
            "libreoffice-pdf": typeset_with_libreoffice(articles, directory, "pdf"),
            "libreoffice-docx": typeset_with_libreoffice(articles, directory, "docx"),
        }.items():
            documents = (document for path in paths for document in docevent.read(path))
            results[name] = compare_events(expected, list_occurrences(detector.detect_many(documents)))
    record = {"events": len(expected), "results": results}
    print(record)
    if split == "test":
        article_ids = [article.id for article in articles]
        write_record("typeset", record | {"articles": article_ids, "machine": describe_machine()})


if __name__ == "__main__":
    typer.run(main)
