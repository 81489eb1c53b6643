import pytest
from helpers.server import API_KEY, SpyDetector, run_server

import docevent
from docevent.server import Limits


@pytest.fixture(scope="module")
def detector(model):
    return docevent.load(model)


@pytest.fixture
def spy(detector):
    return SpyDetector(detector)


@pytest.fixture(scope="module")
def client(detector):
    with run_server(detector, limits=Limits(max_body=50_000)) as client:
        yield client


@pytest.fixture(scope="module")
def api_key_client(detector):
    """A client of a server that requires `API_KEY`."""
    with run_server(detector, api_key=API_KEY) as client:
        yield client
