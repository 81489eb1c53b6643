import datetime
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest
from helpers import event_corpus, tiny

import docevent
from docevent import Document, Event
from docevent.jobs import Job
from docevent.pipeline.parallel import detect_with_recovery, strip_document
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.worker_pool import Failure, WorkerPool, _Worker

GERMAN_TEXT = "Die Regierung hat am Montag ein neues Gesetz über die Steuern beschlossen."


@pytest.fixture(autouse=True)
def _use_small_batches(monkeypatch):
    monkeypatch.setattr("docevent.models.workers.BATCH_SIZE", 1000)


@pytest.fixture
def start_worker(monkeypatch):
    monkeypatch.setattr("docevent.worker_pool._Worker", mock := Mock(wraps=_Worker))
    return mock


@pytest.fixture
def documents():
    return [replace(document, id=index) for index, document in enumerate(tiny.generate_corpus(30, seed=3))]


@pytest.fixture
def fail_on_id_7(monkeypatch):
    tokenize_document = DocumentTokenizer.tokenize_document

    def tokenize_or_fail(self, document, *args):
        if document.id == 7:
            raise MemoryError
        return tokenize_document(self, document, *args)

    monkeypatch.setattr(DocumentTokenizer, "tokenize_document", tokenize_or_fail)


def test_workers_give_the_documents_and_warnings_of_one_process(
    event_model, start_worker, caplog, monkeypatch
):
    documents = [
        *event_corpus.generate_documents(20, seed=3),
        Document(GERMAN_TEXT, "german", meta={"unpicklable": lambda: 0}),
        Document("Ada met Bo.", "unknown", [Event(4, 7, "Unknown")]),
    ]
    runs = []
    for workers in 1, 2:
        detector = docevent.load(event_model, workers=workers)
        caplog.clear()
        options = {"explain": True, "merge": True}, {"keep_triggers": True}
        results = [list(detector.detect_many(documents, **entry)) for entry in options]
        runs.append((results, list(caplog.messages)))
        monkeypatch.setattr("docevent.Detector.iter_states", None)  # the second run must use the workers
    assert runs[0] == runs[1]
    assert "'Unknown'" in runs[0][1][-1]
    assert start_worker.call_count == 2


@pytest.mark.parametrize(
    ("options", "omp_threads", "document_count", "has_workers"),
    [
        ({}, "", 100, True),
        ({}, "", 14, False),
        ({}, "1", 100, False),
        ({"threads": 2}, "", 100, False),
        ({"workers": 1}, "", 100, False),
        ({"workers": 2}, "1", 2, True),
        ({"workers": 2}, "", 1, False),
    ],
)
def test_workers_are_used_only_for_a_large_input(
    model, monkeypatch, options, omp_threads, document_count, has_workers
):
    monkeypatch.setenv("OMP_NUM_THREADS", omp_threads)
    monkeypatch.setattr("docevent.resource_limits.get_cpu_count", lambda: 2)
    monkeypatch.setattr(WorkerPool, "_run_request", run_request := Mock(return_value=(Failure.NOT_RUN, [])))
    results = docevent.load(model, **options).detect_many(["Ada met Bo.".ljust(900)] * document_count)
    assert list(map(tiny.get_spans, results)) == [[(4, 7, "Meet")]] * document_count
    assert run_request.called == has_workers


@pytest.mark.parametrize("key", ["date", "Date"])
def test_strip_document_keeps_the_date_that_arguments_are_resolved_against(key):
    document = Document("Ada met Bo.", meta={key: datetime.date(2024, 5, 1), "page": "x"})
    assert strip_document(document, keep_triggers=False).meta == {"date": "2024-05-01"}


def test_strip_document_keeps_the_keys_of_invalid_syntax_fields():
    document = Document("Ada met Bo.", meta={"dependencies": "invalid"})
    assert "dependencies" in strip_document(document, keep_triggers=False).meta


@pytest.mark.parametrize(
    "message", ["CUDA out of memory. Tried to allocate 2 GiB", "CUDA error: CUBLAS_STATUS_ALLOC_FAILED"]
)
def test_document_that_exhausts_device_memory_fails_alone(message):
    def detect(documents):
        texts = [document.text for document in documents]
        if "long" in texts:
            raise RuntimeError(message)
        return texts

    outcomes = detect_with_recovery(detect, map(Document, ["first", "long", "last"]))
    assert [result for _, result in outcomes] == ["first", None, "last"]


def test_document_that_kills_its_worker_fails_alone(model, documents, monkeypatch):
    detector, errors = docevent.load(model, workers=2), []

    def run_tasks(_pool, batches, get_task, *_):
        for batch in batches:
            is_fatal = any(document.id == 7 for document in batch.documents)
            yield batch, Failure.WORKER_DIED if is_fatal else detector.run_task(get_task(batch))

    monkeypatch.setattr(WorkerPool, "map_tasks", run_tasks)
    results = list(detector.detect_many(documents, on_error=errors.append))
    assert results == [detector.detect(document) for document in documents if document.id != 7]
    assert [error.location for error in errors] == ["document 7"]


def test_detection_continues_if_workers_cannot_load_the_model(model, documents, tmp_path, caplog):
    detector = docevent.load(shutil.copytree(model, tmp_path / "model"), workers=2)
    shutil.rmtree(tmp_path / "model")
    assert list(detector.detect_many(documents[:8])) == list(map(detector.detect, documents[:8]))
    assert "can't start" in caplog.text


@pytest.mark.usefixtures("fail_on_id_7")
@pytest.mark.parametrize("threads", [1, 2])
def test_document_that_exhausts_memory_raises_after_the_preceding_documents(model, documents, threads):
    results = docevent.load(model, threads=threads).detect_many(documents)
    assert [next(results).id for _ in range(7)] == list(range(7))
    with pytest.raises(docevent.InputError, match=r"document 7: .* lack of memory"):
        next(results)


@pytest.mark.usefixtures("fail_on_id_7")
def test_resumed_job_reports_a_document_that_exhausted_memory_again(model, documents, tmp_path, monkeypatch):
    docevent.write(documents, tmp_path / "in.jsonl")
    job, errors = Job(tmp_path / "in.jsonl", model), []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("docevent.jobs.journal.Journal.remove_files", Mock(side_effect=KeyboardInterrupt))
        job.run(tmp_path / "out.jsonl", on_error=errors.append)
    written = job.run(tmp_path / "out.jsonl", resume=True, on_error=errors.append)
    assert [document.id for document in docevent.read(written.path)] == [*range(7), *range(8, 30)]
    assert [error.location for error in errors] == [f"{tmp_path / 'in.jsonl'}:8"] * 2
