import json
import logging
import sys

import pytest

from consumer.secrets import redact
from consumer.telemetry.logs import JsonFormatter, TextFormatter
from tests.support.processes import Process, free_port

SECRET = "p\\a\"ss'wörd"
PROGRAM = """
import logging, sys, threading, time, warnings
from consumer.kafka.clients import Clients
from consumer.settings import Settings
from consumer.telemetry.logs import configure_logging

secret, bootstrap = sys.argv[1:]
kafka = {"bootstrap.servers": bootstrap, "sasl.password": secret, "debug": "broker"}
settings = Settings(name="n", topics={"input": "i"}, kafka=kafka)
configure_logging(settings)
logging.getLogger("consumer.worker").info("got %r", secret)
logging.getLogger("numba").info("chatter")
warnings.warn("careful")
thread = threading.Thread(target=int, args=(secret,))
thread.start()
thread.join()
Clients(settings).producer().poll(0.2)
raise KeyError(secret)
"""


def record(message):
    return logging.makeLogRecord({"msg": message, "levelname": "INFO", "name": "consumer"})


def test_off_a_terminal_everything_is_json_without_secrets():
    with Process([sys.executable, "-c", PROGRAM, SECRET, f"127.0.0.1:{free_port()}"]) as process:
        assert process.wait() == 1
        lines = [json.loads(line) for line in process.log().splitlines()]
    assert (lines[0]["level"], lines[0]["message"]) == ("info", "got '[hidden]'")
    assert {line["logger"] for line in lines} >= {"py.warnings", "librdkafka"}
    assert "numba" not in {line["logger"] for line in lines}
    assert [line["exception"].splitlines()[-1] for line in lines if "exception" in line] == [
        "ValueError: invalid literal for int() with base 10: '[hidden]'",
        "KeyError: '[hidden]'",
    ]


@pytest.mark.parametrize("spell", [str, repr, json.dumps])
def test_a_secret_is_hidden_however_it_is_spelt(spell):
    assert redact(spell(SECRET), ["", "p\\a", SECRET]).strip("'\"") == "[hidden]"


def test_users_text_stays_text():
    text = "a\nERROR b\x1b[2J\x9b\u202e\ud800 é"
    assert TextFormatter([]).format(record(text)).endswith(r"a\nERROR b\x1b[2J\x9b\u202e\ud800 é")
    line = JsonFormatter([]).format(record(text))
    assert line.isascii()
    assert line.isprintable()
    assert json.loads(line)["message"] == text
