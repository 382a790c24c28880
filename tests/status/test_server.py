import json
import socket
import time
from http.client import HTTPConnection
from pathlib import Path

import pytest

import minimr


def ask(port, path="/status.json", method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_the_server_only_reads_only_answers_its_own_name_and_ends_with_the_job(serve, port, pool, tmp_path):
    def gated(path, line):
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    future = serve(minimr.Job(gated), "in.txt", workers=pool)
    try:
        first = json.loads(ask(port)[1])
        assert first["state"] == "running"
        assert json.loads(ask(port, f"/status.json?after={first['seconds']}")[1])["seconds"] > first["seconds"]
        assert ask(port, "/", Host="localhost:9")[0] == 200
        for host in ("example.test", f"localhost.example.test:{port}", ""):
            assert ask(port, Host=host)[0] == ask(port, "/", Host=host)[0] == 403
        assert ask(port, method="POST")[0] == 501
        assert ask(port, "/in.txt")[0] == 404
    finally:
        (tmp_path / "go").touch()
    future.result()
    with pytest.raises(ConnectionRefusedError):
        ask(port)
    minimr.Job().run("in.txt", workers=0, ui=port)  # the port is free again at once


def test_a_busy_port_is_refused_before_the_job_starts():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(minimr.JobError, match=f"port {port}: it is in use"):
            minimr.Job(lambda path, line: Path("ran").touch()).run("in.txt", "out", workers=0, ui=port)
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


def test_the_address_is_shown(capsys):
    minimr.Job().run("in.txt", workers=0, ui=True)
    assert capsys.readouterr().err.startswith("Status page: http://127.0.0.1:")
