import asyncio
import errno
import json
import select
import socket
import time

from helpers.server import (
    BODY_SIZE,
    JSON_HEADERS,
    TIMEOUT_SECONDS,
    create_body,
    run_server,
    wait_until,
)

from docevent.server import Limits
from docevent.server.connections import LimitedListener
from docevent.server.runner import bind_socket


def open_connection(client):
    return socket.create_connection(("127.0.0.1", client.port), TIMEOUT_SECONDS)


def test_client_that_stops_sending_or_reading_is_disconnected(detector):
    with run_server(detector, limits=Limits(max_body=20_000_000, client_seconds=1)) as client:
        idle, partial_headers = open_connection(client), open_connection(client)
        partial_headers.send(b"POST /det")
        partial_body = client.start_detect(b"{", content_length=BODY_SIZE)
        # The response exceeds the socket buffers.
        not_reading = client.start_detect(json.dumps({"text": "", "padding": "x" * 16_000_000}))
        assert client.start_detect(create_body("valid")).read_document_id() == "valid"
        assert partial_body.read_response().status == 408
        client.wait_for_queue(0, 0)
        assert idle.recv(1) == partial_headers.recv(1) == b""
    # Closed only after shutdown, to verify that `not_reading` does not block it.
    for connection in idle, partial_headers, not_reading:
        connection.close()


def test_idle_timeout_is_suspended_during_request_and_restarts_after_it(spy):
    with run_server(spy, limits=Limits(client_seconds=1)) as client:
        headers = JSON_HEADERS | {"X-Forwarded-For": "127.0.0.2"}  # Must not affect the connection lookup.
        request = client.start_request("POST", "/detect", create_body("a", "BLOCK"), headers)
        assert spy.blocked.wait(TIMEOUT_SECONDS)
        with open_connection(client) as idle:
            assert idle.recv(1) == b""  # `client_seconds` have elapsed.
        spy.unblock.set()
        assert json.load(request.getresponse())["id"] == "a"
        request.send(b"POST /det")  # Cancels uvicorn's keep-alive timeout.
        assert request.sock.recv(1) == b""
        request.close()


def test_connections_beyond_limit_wait_in_backlog(spy, monkeypatch):
    monkeypatch.setattr(Limits, "max_connections", 2)
    with run_server(spy, limits=Limits(max_queue=1)) as client:
        blocked = client.start_blocking_request(spy)
        partial = client.start_detect(b"{", content_length=BODY_SIZE)  # Rejected, but stays connected.
        waiting = [client.start_detect(create_body(index)) for index in range(20)]
        assert not select.select([request.sock for request in waiting], [], [], 0.1)[0]
        assert client.listener.connection_count == 2
        responses = [request.read_response() for request in [partial, *waiting]]
        assert {(response.status, response.headers["connection"]) for response in responses} == {
            (503, "close")
        }
        spy.unblock.set()
        assert blocked.read_document_id() == "blocked"
        wait_until(lambda: client.listener.connection_count == 0)


def test_listener_without_file_descriptors_pauses_until_connection_closes(detector, monkeypatch, caplog):
    failed_calls = []

    def raise_emfile(listener):
        failed_calls.append(listener)
        raise OSError(errno.EMFILE, "Too many open files")

    with run_server(detector) as client, open_connection(client) as idle:
        wait_until(lambda: client.listener.connection_count == 1)
        with monkeypatch.context() as patch:
            patch.setattr(socket.socket, "accept", raise_emfile)
            waiting = client.start_detect(create_body("waiting"))
            wait_until(lambda: failed_calls)
            time.sleep(0.05)
        assert len(failed_calls) == 1  # The event loop does not busy-wait.
        idle.close()
        assert waiting.read_document_id() == "waiting"
    assert not caplog.records


def test_accepted_connection_disables_nagle_algorithm():
    async def get_nodelay_option(listener):
        connection, _ = listener.accept()
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(asyncio.Protocol, connection)
        option = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        transport.close()
        return option

    with (
        LimitedListener(bind_socket("127.0.0.1", 0, has_api_key=False), Limits()) as listener,
        socket.create_connection(listener.getsockname(), TIMEOUT_SECONDS),
    ):
        assert asyncio.run(get_nodelay_option(listener), loop_factory=listener.create_event_loop)
