"""A blocked `SpyDetector` makes the request order deterministic, so no test depends on timing."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import tiny
from helpers.server import BODY_SIZE, TIMEOUT_SECONDS, create_body, run_server, wait_until


def test_concurrent_clients_receive_matching_results(client, detector):
    def run_client(client_index):
        documents = tiny.generate_corpus(6, seed=client_index)
        explain = client_index % 3 == 0
        query = f"?explain={explain}"
        records = [document.to_dict() for document in documents]
        actual = [client.detect(record, query).json for record in records[:3]]
        actual += client.detect(records[3:], query).json
        assert actual == [result.to_dict() for result in detector.detect_many(documents, explain=explain)]

    with ThreadPoolExecutor(16) as executor:
        list(executor.map(run_client, range(16)))


def test_batcher_starts_first_request_immediately_and_batches_queued_requests(spy):
    with run_server(spy) as client:
        blocked = client.start_blocking_request(spy)
        queued = client.enqueue_requests(map(create_body, "abcd"), ["", "?explain=true", "", "?explain=true"])
        spy.unblock.set()
        assert [request.read_document_id() for request in [blocked, *queued]] == ["blocked", *"abcd"]
        metrics = client.get_metrics()
    assert spy.calls == [["blocked"], ["a", "c"], ["b", "d"]]
    assert (metrics["docevent_batch_requests_count"], metrics["docevent_batch_requests_sum"]) == (3, 5)


def test_batcher_isolates_invalid_and_failing_requests(spy):
    bodies = [create_body("a"), create_body("b", 5), create_body("c", "FAIL"), create_body("d")]
    with run_server(spy) as client:
        blocked = client.start_blocking_request(spy)
        first, invalid, failing, last = client.enqueue_requests(bodies)
        spy.unblock.set()
        assert [request.read_document_id() for request in (blocked, first, last)] == ["blocked", "a", "d"]
        assert [invalid.read_response().status, failing.read_response().status] == [422, 500]


def test_large_request_does_not_block_smaller_requests(spy):
    with run_server(spy) as client:
        large = client.start_blocking_request(spy, size=1_000_000)
        assert client.start_detect(create_body("medium", size=100_000)).read_document_id() == "medium"
        assert client.start_detect(create_body("small")).read_document_id() == "small"
        spy.unblock.set()
        assert large.read_document_id() == "blocked"


def test_disconnect_removes_request_from_queue(spy, caplog):
    with run_server(spy) as client:
        blocked = client.start_blocking_request(spy)
        disconnected, connected = client.enqueue_requests(map(create_body, ["disconnected", "connected"]))
        partial = client.start_detect(b"{", content_length=BODY_SIZE)
        client.wait_for_queue(3, 3 * BODY_SIZE + 1)
        for request in blocked, disconnected, partial:
            request.close()
        client.wait_for_queue(1, BODY_SIZE)
        spy.unblock.set()
        assert connected.read_document_id() == "connected"
        assert client.get_metrics()['docevent_requests_total{route="/detect",status="499"}'] == 3
    assert spy.calls == [["blocked"], ["connected"]]
    assert not caplog.records


@pytest.mark.parametrize(("document_count", "sentence_count"), [(1, 30_000), (3000, 10)])
def test_disconnect_cancels_running_detection(spy, caplog, document_count, sentence_count):
    records = [{"id": "cancelled", "text": "BLOCK. " + "Ada met Bo. " * sentence_count}] * document_count
    body = json.dumps(records)
    with run_server(spy) as client:
        request = client.start_detect(body)
        assert spy.blocked.wait(TIMEOUT_SECONDS)
        request.close()
        assert spy.cancel_events[0].wait(TIMEOUT_SECONDS)
        spy.unblock.set()
        # A body of the same size uses the same queue, so it runs after the cancelled batch has ended.
        assert client.start_detect(create_body("next", size=len(body))).read_document_id() == "next"
        assert client.get_metrics()["docevent_documents_total"] == 1
    assert spy.completed_ids == ["next"]
    assert not caplog.records


def test_disconnect_does_not_cancel_other_requests_in_batch(spy):
    with run_server(spy) as client:
        blocked = client.start_blocking_request(spy)
        disconnected, connected = client.enqueue_requests([create_body("a", "BLOCK"), create_body("b")])
        # Replace the event first, so that the second batch also blocks.
        unblock_first_batch, spy.unblock = spy.unblock, threading.Event()
        unblock_first_batch.set()
        assert blocked.read_document_id() == "blocked"
        wait_until(lambda: len(spy.cancel_events) == 2)
        disconnected.close()
        client.wait_for_queue(1, BODY_SIZE)
        assert not spy.cancel_events[1].is_set()
        spy.unblock.set()
        assert connected.read_document_id() == "b"
    assert spy.calls == [["blocked"], ["a", "b"]]
