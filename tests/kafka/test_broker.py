"""`streamgeo broker`"""

import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from streamgeo.kafka.settings import Connection
from tests.support.kafka import received, send, until

pytestmark = pytest.mark.kafka

COMMAND = [sys.executable, "-m", "streamgeo", "broker", "--port"]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_it_serves_on_loopback_and_leaves_nothing_behind(tmp_path, ending):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "0"], stdout=subprocess.PIPE, env=environment) as process:
        try:
            connection = Connection(process.stdout.readline().split()[-1].decode())
            send(connection, "greetings", [b"hello"])
            assert [message.value for message in received(connection, "greetings")] == [b"hello"]
            family = psutil.Process(process.pid).children(recursive=True)
            sockets = [one for child in family for one in child.net_connections()]
            listening = [one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN]
            assert listening == ["127.0.0.1"] * 2  # clients and the controller
            assert list(tmp_path.iterdir())
        finally:
            process.send_signal(ending)
    until(lambda: not any(map(alive, family)))
    assert list(tmp_path.iterdir()) == []
    assert process.returncode == (0 if ending == signal.SIGTERM else -ending)


def failure(port, **environment):
    done = subprocess.run(
        [*COMMAND, str(port)], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot have port {port}: address already in use" in failure(port)


def test_missing_java_is_named(tmp_path):
    assert "needs Java 17 or newer, and there is no `java`" in failure(
        0, PATH=str(tmp_path), JAVA_HOME=""
    )


@pytest.mark.parametrize(("version", "said"), [("1.8.0_392", "8"), ("11.0.21", "11")])
def test_old_java_is_named(tmp_path, version, said):
    java = tmp_path / "java"
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    java.chmod(0o755)
    assert f"is Java {said}\n" in failure(0, PATH=str(tmp_path), JAVA_HOME="")
