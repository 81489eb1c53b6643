"""`ray.init` is mocked in every test of this module, so none starts Ray."""

import os
import pkgutil
import socket
from unittest.mock import Mock

import pytest
import ray

from docevent import DoceventError, SettingError
from docevent.integrations import ray_connection
from docevent.integrations.ray_connection import connected


@pytest.fixture(autouse=True)
def mock_init(monkeypatch):
    monkeypatch.setattr(ray, "init", Mock())
    monkeypatch.setattr(ray, "shutdown", Mock())
    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    return ray.init


def test_connected_applies_protection_during_local_startup_and_restores_state(mock_init, monkeypatch):
    def get_state():
        constants = ray._private.ray_constants
        return {
            "cluster": constants.ENABLE_RAY_CLUSTER,
            "uv_hook": constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV,
            "start_api_server": ray._private.node.Node.start_api_server,
            "environment": dict(os.environ),
        }

    monkeypatch.setenv("RAY_RUNTIME_ENV_HOOK", "module.hook")
    initial_state, startup_state = get_state(), {}
    mock_init.side_effect = lambda *args, **kwargs: startup_state.update(get_state())
    with connected(workers=3):
        pass
    assert startup_state["cluster"] is startup_state["uv_hook"] is False
    assert startup_state["start_api_server"] is not initial_state["start_api_server"]
    assert startup_state["environment"]["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
    assert startup_state["environment"]["RAY_USAGE_STATS_ENABLED"] == "0"
    assert "RAY_RUNTIME_ENV_HOOK" not in startup_state["environment"]
    assert mock_init.call_args.args == ("local",)
    expected_options = {"num_cpus": 3, "resources": {"TPU": 0}, "include_dashboard": False}
    assert expected_options.items() <= mock_init.call_args.kwargs.items()
    assert get_state() == initial_state


@pytest.mark.parametrize(
    "name", [*ray_connection._LOCAL_STARTUP_PATCHES, *ray_connection._CONNECTION_PATCHES]
)
def test_connected_fails_closed_if_patched_attribute_is_missing(name, mock_init, monkeypatch):
    parent_name, _, attribute = name.rpartition(".")
    monkeypatch.delattr(pkgutil.resolve_name(parent_name), attribute)
    with pytest.raises(DoceventError, match=f"is not supported: it has no {name}"), connected():
        pass
    mock_init.assert_not_called()


def test_connected_rejects_unreachable_address(mock_init):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound_socket.getsockname()[1]}"
        with pytest.raises(SettingError, match="can't connect to a Ray cluster"), connected(address):
            pass
    mock_init.assert_not_called()


@pytest.mark.parametrize(
    ("address", "workers", "message"),
    [("locl", None, "expected HOST:PORT"), (None, 0, "1 or more"), ("auto", 2, "only to a local Ray")],
)
def test_connected_rejects_invalid_arguments(address, workers, message, mock_init):
    with pytest.raises(SettingError, match=message), connected(address, workers):
        pass
    mock_init.assert_not_called()
