"""The query parameters for arguments, realis and coreference."""

import pytest
import schemathesis
from helpers.event_corpus import generate_documents, remove_annotations
from helpers.server import DOCUMENT, run_server
from schemathesis.specs.openapi.checks import response_schema_conformance

import docevent

DOCUMENTS = list(map(remove_annotations, generate_documents(4, seed=2)))
RECORDS = [document.to_dict() for document in DOCUMENTS]


@pytest.fixture(scope="module")
def event_client(event_model):
    with run_server(docevent.load(event_model, merge=True)) as client:
        yield client


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({}, {}),
        ({"merge": "false", "realis": "actual"}, {"merge": False, "realis": "actual"}),
        ({"keep_triggers": "true", "realis": ["actual", "hypothetical"]}, {"keep_triggers": True}),
    ],
)
def test_detect_matches_python_api_and_openapi_description(event_client, event_model, query, options):
    operation = schemathesis.openapi.from_url(f"{event_client.url}/openapi.json")["/detect"]["POST"]
    response = operation.Case(body=RECORDS, query=query).call_and_validate(
        checks=[response_schema_conformance]
    )
    expected = docevent.load(event_model, merge=True).detect_many(DOCUMENTS, **options)
    assert response.json() == [document.to_dict() for document in expected]


@pytest.mark.parametrize("query", ["merge=true", "keep_triggers=true", "realis=actual", "merge=maybe"])
def test_detect_rejects_option_that_model_does_not_support(client, query):
    response = client.detect(DOCUMENT, f"?{query}")
    assert response.status == 422
    assert response.json["detail"].startswith(f"`{query.partition('=')[0]}`")


def test_detect_does_not_log_type_of_kept_trigger(event_client, caplog):
    record = DOCUMENT | {"events": [{"start": 4, "end": 7, "type": "Confidential"}]}
    assert event_client.detect(record, "?keep_triggers=true").json["events"][0]["type"] == "Confidential"
    assert not caplog.messages
