from contextlib import ExitStack

import pytest

import bohm
from proxied import Client, models_at


@pytest.fixture
def serve(server, db, monkeypatch):
    """Starts a proxy over models at the scripted endpoint, each of which answers with its name."""
    monkeypatch.delenv("BOHM_API_KEY", raising=False)
    server.script = lambda body, request: f"I am {body['model']}"
    with ExitStack() as stack:

        def start(tools="ab", endpoint=None, study=None, db=db, **options):
            settings = models_at(server.url, tools, endpoint) | (study or {})
            proxy = stack.enter_context(bohm.serve(settings, db=db, port=0, wait=False, **options))
            return stack.enter_context(Client(proxy.url, proxy))

        yield start
