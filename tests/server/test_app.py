import json

import pytest
from helpers import tiny
from helpers.server import AUTHORIZATION_HEADERS, DOCUMENT, JSON_HEADERS

import docevent
from docevent.rendering import render_server_page


def test_detect_replaces_events_and_preserves_metadata(client):
    record = {
        "id": 7,
        "text": "🙂\r\nAda met Bo. \ud800",
        "sentences": [[3, 14]],
        "entities": [[[3, 6]]],
        "origin": {"tags": ["é", None, 0.5, 10**30], "\udc00": True},
    }
    response = client.detect(record | {"events": [{"start": 0, "end": 1, "type": "Old"}]})
    result = json.loads(response.body.decode())
    (event,) = result.pop("events")
    assert result == record
    assert event == {"start": 7, "end": 10, "type": "Meet", "text": "met", "score": event["score"]}


@pytest.mark.parametrize("document_count", [0, 1, 12])
@pytest.mark.parametrize("explain", [False, True])
def test_detect_list_matches_python_api(client, detector, document_count, explain):
    documents = [*tiny.generate_corpus(11, seed=2), docevent.Document("")][:document_count]
    response = client.detect([document.to_dict() for document in documents], f"?explain={explain}".lower())
    assert response.json == [result.to_dict() for result in detector.detect_many(documents, explain=explain)]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [
        (b"", "invalid JSON"),
        (b'{"text": "a"', "line 1 column 13"),
        (b'"a"', "expected an object with a 'text' key"),
        (b'{"text": "\xed\xa0\xbd"}', "byte 10 is not valid UTF-8"),
        (b'[{"text": "a"}, {"text": 5}]', "body[1]: 'text' must be a string"),
        (b'{"text": "a", "sentences": [[0, 2]]}', "lies outside the text"),
        (b'{"text": "a", "id": ["\\ud800"]}', "'id' must be a string or an integer"),
        (b'{"text": "a", "x": NaN}', "NaN"),
        (b'{"text": "a", "x": -1e999}', "infinity"),
        (b'{"text": "a", "x": %s}' % (b"9" * 5000), "too many digits"),
        (b'{"text": "a", "events": [{"start": 0, "end": 1, "type": "A", "score": %d}]}' % 10**400, "score"),
        (b'{"text": "a", "x": %s}' % (b"[" * 200 + b"]" * 200), "200 levels"),
        (b"[" * 20_000 + b"]" * 20_000, "200 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_detect_rejects_invalid_body(client, body, expected_message):
    response = client.send_request("POST", "/detect", body, JSON_HEADERS)
    assert response.status == 422
    assert expected_message in response.json["detail"]


def test_detect_rejects_nesting_that_overflows_parser_stack(api_key_client):
    headers = JSON_HEADERS | AUTHORIZATION_HEADERS
    response = api_key_client.send_request("POST", "/detect", b"[" * 2**20, headers)
    assert response.status == 422
    assert "200 levels" in response.json["detail"]


def test_detect_rejects_unknown_query_parameter(client):
    response = client.detect(DOCUMENT, "?threshold=0.9")
    assert response.status == 422
    assert "the query parameters are `explain`" in response.json["detail"]


def test_framework_errors_have_detail_string(client):
    responses = client.detect(DOCUMENT, "?explain=maybe"), client.get("/docs"), client.get("/detect")
    assert [(response.status, response.json["detail"]) for response in responses] == [
        (422, "`explain` must be true or false."),
        (404, "Not Found"),
        (405, "Method Not Allowed"),
    ]


def test_health_returns_status_and_version(client):
    assert client.get("/health").json == {"status": "ok", "version": docevent.__version__}


def test_root_returns_html_page(client):
    response = client.get("/")
    assert response.body.decode() == render_server_page()
    assert response.headers["content-type"] == "text/html; charset=utf-8"
