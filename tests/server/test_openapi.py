import schemathesis
from helpers.server import DOCUMENT
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from docevent.schema import EventDetailsRecord, EventRecord, ExplanationRecord

CONFORMANCE_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_responses_conform_to_openapi_description(client):
    schema = schemathesis.openapi.from_url(f"{client.url}/openapi.json")
    schema.validate()
    operation = schema["/detect"]["POST"]
    status_codes = set()

    @seed(0)
    @settings(max_examples=60)
    @given(st.one_of(*(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)))
    def validate_case(case):
        status_codes.add(case.call_and_validate(checks=CONFORMANCE_CHECKS).status_code)

    validate_case()
    assert {200, 422} <= status_codes
    for path in "/health", "/metrics":
        schema[path]["GET"].Case().call_and_validate(checks=CONFORMANCE_CHECKS)
    explain_case = operation.Case(body=DOCUMENT, query={"explain": "true"})
    assert explain_case.call_and_validate(checks=CONFORMANCE_CHECKS).json()["events"]


def test_event_schema_is_derived_from_output_schema(client):
    event_schema = client.get("/openapi.json").json["components"]["schemas"]["Event"]
    assert set(event_schema["required"]) == {"start", "end", "text", "type"}
    records = EventRecord, EventDetailsRecord, ExplanationRecord
    assert set(event_schema["properties"]) == {key for record in records for key in record.__annotations__}


def test_description_declares_security_only_with_api_key(client, api_key_client):
    for path, method in ("/detect", "post"), ("/metrics", "get"):
        operation = api_key_client.get("/openapi.json").json["paths"][path][method]
        assert operation["security"] == [{"key": []}]
        assert list(operation["responses"]["401"]["content"]) == ["application/json"]
        assert "403" not in operation["responses"]
        operation = client.get("/openapi.json").json["paths"][path][method]
        assert "security" not in operation
        assert list(operation["responses"]["403"]["content"]) == ["application/json"]
        assert "401" not in operation["responses"]
