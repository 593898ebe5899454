import sys
import textwrap

import pytest
from support import write

from termverify.adapters.direct.adapter import DirectAdapter
from termverify.launch import Launch
from termverify.sandbox.sandbox import Sandbox
from termverify.sandbox.workspace import Workspace

PEER = """
import json, os, signal, sys

def send(kind, **payload):
    message = {"protocol": "termverify.control/v1", "kind": kind, "payload": payload}
    print(json.dumps(message), flush=True)

def seen(state=None, **more):
    ui = {"regions": [], "cursor": {"column": 0, "row": 0, "visible": True}}
    return {"state": state, "events": [], "ui": ui, **more}

def hear():
    return json.loads(sys.stdin.readline())

def ready():
    send("session.ready", observation=seen(hear()["payload"]))
"""


@pytest.fixture
def opened(tmp_path):
    """Make adapters that are closed after the test."""
    adapters = []

    def make(kind, launch):
        workspace = Workspace(str(tmp_path))
        rest = (workspace,) if kind is DirectAdapter else (Sandbox(launch, workspace), "run")
        adapters.append(kind(launch, *rest))
        return adapters[-1]

    yield make
    for adapter in reversed(adapters):
        adapter.close()


@pytest.fixture
def peer(tmp_path):
    """Return the launch of a JSONL subject, whose script may use the functions of PEER."""

    def launch(script, **more):
        path = write(tmp_path / "peer.py", PEER + textwrap.dedent(script))
        return Launch("jsonl", (sys.executable, "-IS", str(path)), timeout=20)._replace(**more)

    return launch


@pytest.fixture
def direct(tmp_path, opened):
    def make(source, folder="app", **more):
        names = "from termverify.adapters.direct.application import *\n"
        write(tmp_path / folder / "app.py", names + textwrap.dedent(source))
        launch = Launch("direct", app="app:App", folder=str(tmp_path / folder))
        return opened(DirectAdapter, launch._replace(**more))

    return make
