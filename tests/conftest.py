import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# As the command does: nothing here is large enough for BLAS threads, which fight over busy cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# A background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real public data beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared/data is not here")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Tests neither read nor fill the user's caches of problems."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def cli(tmp_path):
    """Run the real command in a scratch folder. It must exit with `code`, and never print a traceback."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "bohm", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture
def server():
    """A scripted endpoint on loopback."""
    from bohm.simulated.server import serving
    from scripted import Server

    server = Server()
    with serving(server.handle) as server.url:
        yield server


@pytest.fixture
def study(tmp_path, server):
    """Makes a study's settings, for the scripted endpoint."""
    from scripted import make_study

    return lambda **settings: make_study(tmp_path, server.url, **settings)


@pytest.fixture
def db(tmp_path):
    return tmp_path / "trace.duckdb"


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr("bohm.endpoints.client.FIRST_WAIT", 0.001)
    monkeypatch.setattr("bohm.endpoints.client.LONGEST_BACKOFF", 0.01)


@pytest.fixture(scope="session")
def demo_db(tmp_path_factory):
    """The demo's database, made once for all workers. Copy it before changing it."""
    from filelock import FileLock

    import bohm

    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "demo.duckdb"
    with FileLock(f"{path}.lock"):
        assert path.exists() or bohm.demo(path).complete
    return path
