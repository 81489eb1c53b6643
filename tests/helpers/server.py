"""A server on a free loopback port, an HTTP client, and a detector wrapper that can block or fail."""

import json
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from typing import Any, NamedTuple

from docevent.server import Limits, create_app
from docevent.server.connections import LimitedListener
from docevent.server.runner import Server, bind_socket

JSON_HEADERS = {"Content-Type": "application/json"}
TIMEOUT_SECONDS = 60
API_KEY = "test-api-key"
AUTHORIZATION_HEADERS = {"Authorization": f"Bearer {API_KEY}"}
DOCUMENT = {"text": "Ada met Bo."}
BODY_SIZE = 100


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"the condition is still false after {TIMEOUT_SECONDS} seconds"
        time.sleep(0.005)


def create_body(document_id, text="Ada met Bo.", size=BODY_SIZE):
    """Return a JSON document, padded to `size` bytes."""
    return json.dumps({"id": document_id, "text": text}).encode().ljust(size)


class Response(NamedTuple):
    status: int
    headers: Any
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class PendingRequest(HTTPConnection):
    def read_response(self):
        with closing(self):
            response = self.getresponse()
            return Response(response.status, response.headers, response.read())

    def read_document_id(self):
        """Assert that the response has the expected trigger for `create_body`, and return its id."""
        record = self.read_response().json
        assert [event["text"] for event in record["events"]] == ["met"]
        return record["id"]


class Client:
    def __init__(self, port, server=None, listener=None):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.server = server
        self.listener = listener

    def start_request(self, method, path, body=None, headers=None):
        request = PendingRequest("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)
        request.request(method, path, body, headers or {})
        return request

    def send_request(self, method, path, body=None, headers=None):
        return self.start_request(method, path, body, headers).read_response()

    def get(self, path, **headers):
        return self.send_request("GET", path, None, headers)

    def detect(self, payload, query="", **headers):
        return self.send_request("POST", f"/detect{query}", json.dumps(payload), JSON_HEADERS | headers)

    def start_detect(self, body, query="", content_length=None):
        """Send `body` without reading the response. A larger `content_length` leaves the body incomplete."""
        headers = JSON_HEADERS | {"Content-Length": content_length or len(body)}
        return self.start_request("POST", f"/detect{query}", body, headers)

    def start_blocking_request(self, detector, size=BODY_SIZE):
        """Send a request with the id "blocked", and wait until it blocks in the `SpyDetector`."""
        request = self.start_detect(create_body("blocked", "BLOCK. Ada met Bo.", size))
        assert detector.blocked.wait(TIMEOUT_SECONDS)
        return request

    def enqueue_requests(self, bodies, queries=None):
        """Enqueue `bodies` in order after a blocking request. Each must have `BODY_SIZE` bytes."""
        requests = []
        for index, body in enumerate(bodies):
            requests.append(self.start_detect(body, queries[index] if queries else ""))
            self.wait_for_queue(index + 2, (index + 2) * BODY_SIZE)
        return requests

    def get_metrics(self):
        lines = self.get("/metrics").body.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def wait_for_queue(self, request_count, byte_count):
        def get_queue_size():
            metrics = self.get_metrics()
            return metrics["docevent_queue_requests"], metrics["docevent_queue_bytes"]

        wait_until(lambda: get_queue_size() == (request_count, byte_count))


@contextmanager
def run_server(detector, api_key=None, limits=None, summary=None):
    """Run a server in a thread, and yield its `Client`."""
    limits = limits or Limits()
    with LimitedListener(bind_socket("127.0.0.1", 0, has_api_key=False), limits) as listener:
        server = Server(create_app(detector, api_key=api_key, limits=limits, summary=summary), listener)
        thread = threading.Thread(target=server.serve_forever, daemon=True)
        thread.start()
        try:
            yield Client(listener.getsockname()[1], server, listener)
        finally:
            server.request_shutdown()
            thread.join(TIMEOUT_SECONDS)
    assert not thread.is_alive()


class PanicException(BaseException):
    """Like PyO3's exception of the same name, it does not derive from `Exception`."""


class SpyDetector:
    """Records the document ids and the `cancel_event` of each call, and the ids of the results.

    A text that starts with BLOCK waits for the `unblock` event, and a text that starts with FAIL raises.
    """

    def __init__(self, detector):
        self.detector = detector
        self.calls = []
        self.cancel_events = []
        self.completed_ids = []
        self.blocked = threading.Event()
        self.unblock = threading.Event()

    def __getattr__(self, name):
        return getattr(self.detector, name)

    def detect_many(self, documents, **options):
        self.calls.append([document.id for document in documents])
        self.cancel_events.append(options["cancel_event"])
        for document in documents:
            if document.text.startswith("BLOCK"):
                self.blocked.set()
                assert self.unblock.wait(TIMEOUT_SECONDS)
            if document.text.startswith("FAIL"):
                raise PanicException(document.text)
        for result in self.detector.detect_many(documents, **options):
            self.completed_ids.append(result.id)
            yield result
