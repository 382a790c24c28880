import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.txt").write_text("a b\na\n")


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def serve(port):
    """Starts a job with its page on, and gives its future once the page answers."""
    with ThreadPoolExecutor(1) as thread:

        def start(job, inputs, **settings):
            future = thread.submit(job.run, inputs, ui=port, **settings)
            while not future.done():
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            return future

        yield start
