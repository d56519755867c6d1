"""The usual first mistakes, and the usual ways of stopping a command."""

import ctypes
import json
import signal
import socket
import subprocess
import time
from subprocess import PIPE

import pytest

from consumer.commands.interrupts import interruptible
from consumer.kafka import lookup
from tests.support.commands import panemine
from tests.support.deployment import Deployment
from tests.support.processes import PANEMINE, Process, WorkerProcess, free_port

BEST = ("--kind", "closed", "--top-k", "1")


@pytest.fixture
def config(tmp_path):
    """For a broker that isn't there."""
    path = tmp_path / "shop.toml"
    path.write_text(
        f'name = "shop"\ntopics.input = "in"\nkafka.bootstrap.servers = "127.0.0.1:{free_port()}"\n'
    )
    return path


@pytest.mark.parametrize(
    "command", [("request", *BEST), ("watch",), ("check",), ("feed", __file__), ("shop",)]
)
def test_no_broker(config, command, monkeypatch):
    monkeypatch.setattr(lookup, "FIRST_TRY_SECONDS", 0.1)
    monkeypatch.setattr(lookup, "TIMEOUT_SECONDS", 0.2)
    assert "no Kafka broker answers at 127.0.0.1" in panemine(*command, "-c", config).refusal(1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("window.pane = 3", "window.pane is not a setting: did you mean panes?"),
        ('kafka.sasl.pasword = "hunter2"', 'No such configuration property: "sasl.pasword"'),
        ('weights.file = "nowhere.csv"', "nowhere.csv: No such file"),
    ],
)
def test_a_wrong_setting(config, line, message):
    config.write_text(config.read_text() + line)
    outcome = panemine("check", "--config", config)
    refusal = outcome.refusal(2)
    assert not outcome.out
    assert message in refusal
    assert "hunter2" not in refusal


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["wroker"], 'Did you mean "worker"?'),
        (["worker"], "(no --config was given): name is not set"),
        (["worker", "--config", "nowhere.toml"], "can't read the settings file nowhere.toml"),
        (["mine", "nowhere.csv", *BEST], "can't read nowhere.csv: No such file"),
        (["demo", "--seconds", "0"], "--seconds"),
    ],
)
def test_wrong_usage(words, message):
    assert message in panemine(*words).refusal(2)


def test_a_port_in_use(config):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = {"PANEMINE_METRICS__PORT": taken.getsockname()[1]}
        with WorkerProcess(config, port) as worker:
            assert worker.wait() == 1
            assert "Change metrics.port" in json.loads(worker.log())["message"]


def test_ctrl_c_stops_a_worker_that_waits_for_its_broker(config):
    with WorkerProcess(config) as worker:
        worker.wait_until(lambda: "no Kafka broker answers" in worker.log(), 180)
        worker.signal(signal.SIGINT)
        assert worker.wait() == 0
        assert "Traceback" not in worker.log()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_worker_stops_without_finishing_its_first_compile(deploy, tmp_path, number):
    cache = tmp_path / "kernels"
    with deploy().start(env={"NUMBA_CACHE_DIR": cache}) as worker:
        worker.wait_until(lambda: "Compiling" in worker.log(), 180)
        worker.signal(number)
        assert worker.wait(180) == 0
        assert json.loads(worker.log().splitlines()[-1])["message"] == "stopped"
    assert not list(cache.rglob("walk.*")), "it went on to compile the search"


def test_an_interrupt_that_a_callback_swallows_comes_again():
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))

    def compile_for_long():
        callback()
        time.sleep(30)

    with pytest.raises(KeyboardInterrupt), interruptible(signal.SIGINT):
        compile_for_long()


def test_an_interrupt_that_becomes_another_error_is_still_one():
    def load():
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("as a C extension reports it") from None

    with pytest.raises(KeyboardInterrupt), interruptible(signal.SIGINT):
        load()


def test_watch_says_when_the_broker_goes_and_ends_at_ctrl_c(own_kafka, tmp_path):
    site = Deployment(own_kafka, tmp_path)
    own_kafka.create_topic(f"{site.name}.patterns")
    with Process([PANEMINE, "watch", "--config", site.config]) as watch:
        watch.wait_until(watch.log)
        own_kafka.process.kill()
        watch.wait_until(lambda: "The broker is away" in watch.log())
        watch.signal(signal.SIGINT)
        assert (watch.wait(), watch.log().count("\n")) == (0, 2)


@pytest.fixture
def mining():
    """A command that has printed one window, and waits for more input."""
    command = [PANEMINE, "mine", "-", *BEST, "--panes", "1", "--pane-baskets", "1", "--json"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, bufsize=0) as process:
        process.stdin.write(b"tea\n")
        assert b'"tea"' in process.stdout.readline()
        yield process


def complaints(process):
    return [line for line in process.stderr if not line.startswith((b"reading ", b"mining"))]


def test_ctrl_c_cuts_mine_short(mining):
    mining.send_signal(signal.SIGINT)
    assert (mining.wait(60), complaints(mining)) == (130, [b"panemine: interrupted\n"])


def test_a_closed_pipe_ends_it_quietly(mining):
    mining.stdout.close()
    mining.stdin.write(b"jam\n")
    assert (mining.wait(60), complaints(mining)) == (141, [])
