import os
import re
import signal
import socket
import subprocess
import sys

import pytest
from helpers.server import (
    API_KEY,
    AUTHORIZATION_HEADERS,
    BODY_SIZE,
    DOCUMENT,
    Client,
    create_body,
    run_server,
    wait_until,
)

from docevent.server.authentication import API_KEY_VARIABLE
from docevent.server.runner import bind_socket


def test_serve_command_logs_no_request_data_and_stops_on_sigterm(model):
    command = [sys.executable, "-m", "docevent", "serve", "--model", model, "--port", "0", "--max-body", "99"]
    environment = os.environ | {API_KEY_VARIABLE: API_KEY}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            client = Client(int(re.search(r"http://127.0.0.1:(\d+)", process.stderr.readline())[1]))
            assert client.detect(DOCUMENT, **AUTHORIZATION_HEADERS).json["events"][0]["text"] == "met"
            assert client.detect(DOCUMENT, "?private", **AUTHORIZATION_HEADERS).status == 422
            assert client.detect({"text": ["private"]}, **AUTHORIZATION_HEADERS).status == 422
            assert client.detect({"text": "private" * 20}, **AUTHORIZATION_HEADERS).status == 413
            assert client.detect(DOCUMENT, Authorization="Bearer private").status == 401
            assert client.get("/private").status == 404
        finally:
            process.terminate()
        assert process.stderr.read() == ""
    assert process.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("api_key", "options", "expected_message"),
    [
        ("", ["--host", "0.0.0.0"], "0.0.0.0 is not a loopback address, so it requires an API key"),
        ("two words", [], "printable ASCII without spaces"),
        ("", ["--max-queue", "0"], "must be greater than 0, but is 0"),
    ],
)
def test_serve_command_rejects_invalid_settings(cli, model, monkeypatch, api_key, options, expected_message):
    monkeypatch.setenv(API_KEY_VARIABLE, api_key)
    monkeypatch.delattr(socket, "create_server")  # No port is opened even if validation regresses.
    exit_code, _, stderr = cli("serve", "--model", model, "--port", 0, *options)
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert expected_message in stderr


def test_serve_command_reports_port_in_use(cli, model, client):
    exit_code, _, stderr = cli("serve", "--model", model, "--port", client.port)
    assert (exit_code, stderr.count("\n")) == (1, 1)
    assert f"port {client.port} of 127.0.0.1: address already in use" in stderr


def test_serve_command_reports_missing_extra():
    missing_modules = dict.fromkeys(["fastapi", "starlette", "uvicorn", "prometheus_client"])
    script = (
        f"import sys; sys.modules.update({missing_modules})\nfrom docevent.cli import main; main(['serve'])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[serve]"' in result.stderr


def test_bind_socket_prefers_ipv4():
    with bind_socket("localhost", 0, has_api_key=False) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_shutdown_completes_in_flight_requests(spy):
    with run_server(spy) as client:
        requests = [client.start_blocking_request(spy), *client.enqueue_requests([create_body("queued")])]
        requests.append(client.start_detect(create_body("partial")[:-1], content_length=BODY_SIZE))
        client.wait_for_queue(2, 3 * BODY_SIZE - 1)
        client.server.request_shutdown()
        wait_until(lambda: client.listener.fileno() == -1)
        requests[-1].send(b" ")
        spy.unblock.set()
        assert [request.read_document_id() for request in requests] == ["blocked", "queued", "partial"]
