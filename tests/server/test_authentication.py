import pytest
from helpers.server import API_KEY, AUTHORIZATION_HEADERS, DOCUMENT


@pytest.mark.parametrize(
    ("host", "expected_status"),
    [(host, 200) for host in ["localhost", "LocalHost:80", "127.0.0.1:80", "[::1]:80"]]
    + [(host, 403) for host in ["site.test", "localhost.site.test", "127.0.0.1:80@site.test", "[", ""]],
)
def test_host_header_must_be_loopback(client, host, expected_status):
    assert client.detect(DOCUMENT, Host=host).status == expected_status
    assert client.get("/health", Host=host).status == expected_status


def test_cross_origin_request_is_rejected(client):
    assert client.detect(DOCUMENT, Origin=client.url).status == 200
    for origin in "http://site.test", "null":
        assert client.detect(DOCUMENT, Origin=origin).status == 403


def test_content_type_must_be_json(client):
    for media_type in "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded", "":
        assert client.detect(DOCUMENT, **{"Content-Type": media_type}).status == 415
    assert client.detect(DOCUMENT, **{"Content-Type": "Application/JSON; charset=utf-8"}).status == 200


@pytest.mark.parametrize(
    "authorization", [None, API_KEY, f"Basic {API_KEY}", f"Bearer {API_KEY}x", "Bearer ", "Bearer é"]
)
def test_authenticator_rejects_missing_or_invalid_key(api_key_client, authorization):
    headers = {} if authorization is None else {"Authorization": authorization}
    for response in api_key_client.detect(DOCUMENT, **headers), api_key_client.get("/metrics", **headers):
        assert (response.status, response.headers["www-authenticate"]) == (401, "Bearer")
        assert "Authorization: Bearer" in response.json["detail"]


def test_authenticator_accepts_valid_key_for_any_host(api_key_client):
    response = api_key_client.detect(DOCUMENT, Host="site.test", **AUTHORIZATION_HEADERS)
    assert [event["type"] for event in response.json["events"]] == ["Meet"]


def test_health_requires_no_key(api_key_client):
    assert api_key_client.get("/health").status == 200
