"""Starting a loopback-only local Ray instance, or connecting to an existing cluster.

This is the only module that uses private Ray names. Each is listed below with the reason that no public
setting replaces it. If one is missing from the installed Ray, `connected` raises before `ray.init`.
"""

import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from docevent.errors import DoceventError, SettingError, require_extra
from docevent.resource_limits import get_cpu_count

with require_extra("ray", "Running on Ray"):
    import ray

log = logging.getLogger("docevent")

_CONNECT_TIMEOUT_SECONDS = 10
_LOGGING_OPTIONS: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}
_LOCAL_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this applies to Linux too. Ray then listens only on loopback, and doesn't open a
    # socket to a public DNS server to determine its IP address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def _log_ray_error(data: Mapping[str, Any], ignore_prefix: bool) -> None:
    """Log the first sentence of each error message that Ray publishes to the driver."""
    for message in data["lines"]:
        log.warning("Ray: %s", message.strip().partition("\n")[0].partition(". ")[0])


_LOCAL_STARTUP_PATCHES: dict[str, Any] = {
    # Ray reads RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER into this constant at import, so `_LOCAL_ENVIRONMENT`
    # affects only child processes. `ray.init` replaces a loopback `_node_ip_address` with an external one.
    "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,
    # The API server starts even with `include_dashboard=False`, and queries cloud metadata addresses before
    # it checks whether usage statistics are enabled.
    "ray._private.node.Node.start_api_server": lambda *args, **kwargs: None,
    # Under `uv run`, Ray would copy the working directory and reinstall its dependencies for the workers.
    # The environment variable of this name is also read only at import.
    "ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV": False,
}
_CONNECTION_PATCHES: dict[str, Any] = {
    # Ray prints worker failures to standard output even with `log_to_driver=False`.
    "ray._private.worker.print_to_stdstream": _log_ray_error,
}


@contextmanager
def connected(address: str | None = None, workers: int | None = None) -> Iterator[None]:
    """Connect to the cluster at `address`, or start a local instance with `workers` CPUs, for the block.

    An existing connection of this process is reused and stays open.
    """
    is_local = address in (None, "local")
    if workers is not None and workers < 1:
        raise SettingError(f"`workers` must be 1 or more, but is {workers}.")
    if workers is not None and not is_local:
        raise SettingError(f"`workers` applies only to a local Ray instance, but `address` is '{address}'.")
    if ray.is_initialized():
        if not is_local and address != ray.get_runtime_context().gcs_address:
            raise SettingError("this process is connected to another Ray cluster. Omit `address`.", address)
        yield
        return
    with ExitStack() as stack:
        stack.enter_context(_patch_ray(_CONNECTION_PATCHES))
        stack.callback(ray.shutdown)
        if is_local:
            stack.enter_context(patch.dict(os.environ, _LOCAL_ENVIRONMENT))
            os.environ.pop("RAY_RUNTIME_ENV_HOOK", None)  # Local workers use the driver's environment.
            _start_local_instance(workers or get_cpu_count())
        else:
            _connect_to_cluster(str(address))
        yield


@contextmanager
def _patch_ray(replacements: Mapping[str, Any]) -> Iterator[None]:
    """Replace private Ray attributes, by dotted name, for the block. Fails closed if any is missing."""
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            try:
                stack.enter_context(patch(name, replacement))
            except AttributeError, ImportError:
                raise DoceventError(
                    f"Ray {ray.__version__} is not supported: it has no {name}, which docevent must override "
                    "before it starts or connects to Ray. Upgrade docevent, or install an earlier Ray."
                ) from None
        yield


def _start_local_instance(cpu_count: int) -> None:
    with _patch_ray(_LOCAL_STARTUP_PATCHES):
        ray.init(
            "local",  # None would connect to any running cluster.
            num_cpus=cpu_count,
            resources={"TPU": 0},  # TPU autodetection also queries a cloud metadata address.
            include_dashboard=False,
            **_LOGGING_OPTIONS,
        )


def _connect_to_cluster(address: str) -> None:
    try:
        if address != "auto":  # `ray.init` would retry an unreachable address for minutes.
            url = urlsplit(address if "://" in address else f"//{address}")
            if not (url.hostname and url.port):
                raise ValueError("expected HOST:PORT")
            socket.create_connection((url.hostname, url.port), timeout=_CONNECT_TIMEOUT_SECONDS).close()
        ray.init(address, **_LOGGING_OPTIONS)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise SettingError(
            f"can't connect to a Ray cluster at '{address}' ({error}). "
            "Use the address that `ray start --head` printed, or 'local'."
        ) from None
