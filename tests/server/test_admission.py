import pytest
from helpers.server import BODY_SIZE, JSON_HEADERS, create_body, run_server, wait_until

from docevent.server import Limits


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("body_size", "expected_status"), [(50_000, 200), (50_001, 413), (20_000_000, 413)])
def test_body_size_is_limited_to_max_body(client, is_chunked, body_size, expected_status):
    body = create_body("a", size=body_size)
    headers = JSON_HEADERS | {"Connection": "close"}
    response = client.send_request("POST", "/detect", iter([body]) if is_chunked else body, headers)
    assert response.status == expected_status
    assert expected_status == 200 or "50,000 bytes" in response.json["detail"]


def test_excessive_content_length_is_rejected_before_body_is_sent(client):
    assert client.start_detect(b"", content_length=50_001).read_response().status == 413


def test_full_queue_returns_503_and_recovers(spy):
    with run_server(spy, limits=Limits(max_queue=4)) as client:
        admitted = [client.start_blocking_request(spy), *client.enqueue_requests(map(create_body, "abc"))]
        rejected = [client.start_detect(create_body(index)) for index in range(30)]
        responses = [request.read_response() for request in rejected]
        assert {(response.status, response.headers["retry-after"]) for response in responses} == {(503, "1")}
        assert client.get("/health").status == 200
        spy.unblock.set()
        assert [request.read_document_id() for request in admitted] == ["blocked", *"abc"]
        client.wait_for_queue(0, 0)
        assert client.start_detect(create_body("retry")).read_document_id() == "retry"


def test_partial_bodies_count_toward_byte_limit_without_starving_smaller_requests(detector):
    with run_server(detector, limits=Limits(max_body=1000)) as client:
        partial = [
            client.start_detect(create_body(index, size=999), content_length=1000) for index in range(7)
        ]
        client.wait_for_queue(0, 7 * 999)
        assert client.start_detect(create_body("large", size=1000)).read_response().status == 503
        assert client.start_detect(create_body("small")).read_document_id() == "small"
        for request in partial:
            request.send(b" ")
        assert [request.read_document_id() for request in partial] == list(range(7))
        client.wait_for_queue(0, 0)


@pytest.mark.parametrize("sent_byte_count", [0, 1])
def test_incomplete_requests_do_not_fill_queue(detector, sent_byte_count):
    bodies = [create_body(index) for index in range(16)]
    with run_server(detector, limits=Limits(max_queue=16)) as client:
        incomplete = [
            client.start_detect(body[:sent_byte_count], content_length=BODY_SIZE) for body in bodies
        ]
        wait_until(lambda: client.listener.connection_count == 16)
        assert client.get("/health").status == 200
        assert client.start_detect(create_body("complete")).read_document_id() == "complete"
        for request, body in zip(incomplete, bodies, strict=True):
            request.send(body[sent_byte_count:])
        assert [request.read_document_id() for request in incomplete] == list(range(16))


def test_request_is_rejected_if_queue_fills_during_upload(spy):
    with run_server(spy, limits=Limits(max_queue=1)) as client:
        partial = client.start_detect(create_body("partial")[:-1], content_length=BODY_SIZE)
        client.wait_for_queue(0, BODY_SIZE - 1)
        blocked = client.start_blocking_request(spy)
        partial.send(b" ")
        assert partial.read_response().status == 503
        client.wait_for_queue(1, BODY_SIZE)
        spy.unblock.set()
        assert blocked.read_document_id() == "blocked"
