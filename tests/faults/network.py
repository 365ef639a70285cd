"""Stops this process from contacting anything, and lists what it tried."""

import socket
from contextlib import contextmanager

import pytest

_WAYS_OUT = [(socket.socket, "connect"), (socket.socket, "connect_ex"), (socket.socket, "sendto")]
_WAYS_OUT += [(socket, "getaddrinfo"), (socket, "gethostbyname")]


@contextmanager
def recorded_attempts():
    attempts = []

    def refuse(*arguments, **options):
        attempts.append(arguments)
        raise OSError("no network in this test")

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in _WAYS_OUT:
            patch.setattr(owner, name, refuse)
        for name in ("DO_NOT_TRACK", "DBT_SEND_ANONYMOUS_USAGE_STATS", "DBT_ENGINE_SEND_ANONYMOUS_USAGE_STATS"):
            patch.delenv(name, raising=False)  # the machine's own opt-out would hide a missing one of ours
        yield attempts
