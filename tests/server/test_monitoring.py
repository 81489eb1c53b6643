import re

from helpers.server import DOCUMENT, run_server

from docevent.server.admission import AdmissionController


def test_metric_labels_contain_no_request_data(detector):
    with run_server(detector) as client:
        client.detect([DOCUMENT, DOCUMENT])
        client.detect(5)
        client.get("/unknown?q=1")
        client.send_request("UNKNOWN", "/also-unknown")
        metrics = client.get_metrics()
    assert {name: value for name, value in metrics.items() if "requests_total" in name} == {
        'docevent_requests_total{route="/detect",status="200"}': 1,
        'docevent_requests_total{route="/detect",status="422"}': 1,
        'docevent_requests_total{route="other",status="404"}': 2,
    }
    assert metrics["docevent_documents_total"] == 2


def test_internal_error_is_logged_without_request_data(spy, caplog, capfd, monkeypatch):
    def raise_with_header(self, request):
        raise ValueError(request.headers["X-Comment"])

    with run_server(spy) as client:
        assert client.detect({"text": "FAIL private"}).status == 500
        monkeypatch.setattr(AdmissionController, "admit_request", raise_with_header)
        response = client.detect(DOCUMENT, **{"X-Comment": "private"})
    assert (response.status, list(response.json)) == (500, ["detail"])
    assert re.findall(r"failed with (\w+)", caplog.text) == ["PanicException", "ValueError"]
    assert "in detect_many" in caplog.text
    assert "private" not in caplog.text + "".join(capfd.readouterr())
