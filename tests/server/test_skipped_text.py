from helpers.server import SpyDetector, create_body, run_server

import docevent

HEADER_NAMES = ["Docevent-Skipped-Documents", "Docevent-Skipped-Languages"]
ENGLISH = "The attackers stole the data of the customers."
GERMAN = "Die Angreifer haben die Daten der Kunden gestohlen."
SPANISH = "Los atacantes robaron los datos de los clientes."


def get_skipped_text_headers(response):
    return [response.headers[name] for name in HEADER_NAMES]


def test_detect_reports_skipped_text_in_headers_and_not_in_log(caplog):
    texts = [SPANISH, ENGLISH, f"{ENGLISH} {GERMAN}", SPANISH]
    with run_server(docevent.load("cyber")) as client:
        response = client.detect([{"text": text} for text in texts])
        operation = client.get("/openapi.json").json["paths"]["/detect"]["post"]
    assert get_skipped_text_headers(response) == ["3", "de,es"]
    assert response.json[0] == {"text": SPANISH, "events": []}
    assert list(operation["responses"]["200"]["headers"]) == HEADER_NAMES
    assert not caplog.messages


def test_skipped_text_headers_are_separate_for_requests_in_one_batch():
    spy = SpyDetector(docevent.load("cyber"))
    bodies = [create_body(index, text) for index, text in enumerate([SPANISH, ENGLISH, GERMAN])]
    with run_server(spy) as client:
        blocking_request = client.start_blocking_request(spy)
        requests = [blocking_request, *client.enqueue_requests(bodies)]
        spy.unblock.set()
        headers = [get_skipped_text_headers(request.read_response()) for request in requests]
    assert spy.calls == [["blocked"], [0, 1, 2]]
    assert headers == [[None, None], ["1", "es"], [None, None], ["1", "de"]]
