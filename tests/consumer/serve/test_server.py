"""The server's guard and limits, and `serve DATA`. No Kafka."""

import shlex
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from consumer.commands import serve as command
from consumer.serve import Listener, file_source, routes, server, serving
from consumer.settings import LimitSettings
from tests.support.commands import panemine
from tests.support.http import call
from tests.support.processes import wait_for

TOKEN = "sixteen-or-more-letters"
BEST = {"query": {"kind": "closed", "top_k": 1, "min_length": 2}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("serve") / "my baskets.csv"
    path.write_text("tea,jam\ntea,jam\n=1+1,wine\n=1+1,wine\n=1+1,wine\ntea,wine\n")
    return path


def source_of(*arguments):
    """What the command would serve."""
    served = []

    def keep(source, listener):
        served.append(source)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "serving", keep)
        outcome = panemine("serve", *arguments)
    assert served, outcome
    return served[0]


@pytest.fixture(scope="module")
def source(data):
    return source_of(data, "--panes", 2, "--pane-baskets", 2)


@pytest.fixture(scope="module")
def address(source):
    with serving(source, Listener(port=0)) as address:
        yield address


def connect(address):
    return socket.create_connection(("127.0.0.1", urlsplit(address).port), timeout=30)


def test_files_answer_as_mine_does_on_their_last_window(address):
    words = call(address, "/status").json["command"][1:]
    mined = panemine(*words, *shlex.split("--kind closed --top-k 1 --min-length 2 --json"))
    reply = call(address, "/query", BEST).json
    assert reply["patterns"] == [{"items": ["=1+1", "wine"], "count": 3, "support": 0.75}]
    assert reply["window"] == mined.results()[-1]["window"]
    assert len(call(address, "/history/together").json) == len(mined.results()) == 3


def test_files_take_no_schedule_and_keep_the_limits(address):
    assert "only" in call(address, "/query", {"unschedule": "together"}).refusal(400)
    query = {"kind": "frequent", "min_count": 1, "max_patterns": 1}
    assert "max_patterns" in call(address, "/query", {"query": query}).refusal(422)


def test_an_answer_on_files_is_bounded_in_bytes(tmp_path, monkeypatch):
    (data := tmp_path / "many.dat").write_text("tea jam\n" * 100)
    monkeypatch.setattr(file_source, "LimitSettings", lambda: LimitSettings(result_bytes=1024))
    query = {"kind": "frequent", "min_count": 1}
    with serving(source_of(data), Listener(port=0)) as address:
        assert call(address, "/query", {"query": query}).status == 200
        reply = call(address, "/query", {"query": query | {"examples": 100}})
        assert "larger than 1,024 bytes" in reply.refusal(422)


def test_amounts_that_the_settings_find_in_json_are_offered(tmp_path):
    (tmp_path / "orders.jsonl").write_text('{"items": ["tea"], "price": 2}\n')
    (tmp_path / "shop.toml").write_text('[input]\nitems = "items"\namount = "price"\n')
    source = source_of(tmp_path / "orders.jsonl", "--config", tmp_path / "shop.toml")
    assert source.facts.has_amounts


def test_a_formula_stays_text_in_the_csv(address):
    table = call(address, "/csv", call(address, "/query", BEST).body).body.decode()
    assert table.splitlines()[1].startswith('"\'=1+1, wine",3,')
    assert "not a result" in call(address, "/csv", {"patterns": 1}).refusal(400)


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "shop.example"},
        {"Host": "127.0.0.1.shop.example"},
        {"Host": "["},
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_ask_nor_read(address, headers):
    assert call(address, "/query", BEST, headers).refusal(403)
    assert call(address, "/results/together", None, headers).refusal(403)


def test_our_own_page_is_let_in_under_any_loopback_name(address):
    for host in ("localhost:9", "[::1]:9", "127.0.0.1"):
        reply = call(address, "/query", BEST, {"Host": host, "Origin": f"http://{host}"})
        assert reply.status == 200
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_a_token_guards_all_but_the_pages_files(source):
    with serving(source, Listener(port=0, token=TOKEN)) as address:
        assert call(address, "/").status == call(address, "/page/main.js").status == 200
        for path in ("/status", "/results/together", "/history/together", "/other"):
            assert call(address, path).refusal(401)
        for wrong in (f"Bearer {TOKEN}x", "Bearer é", f"Basic {TOKEN}"):
            assert call(address, "/query", BEST, {"Authorization": wrong}).refusal(401)
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "shop.example"}
        assert call(address, "/query", BEST, headers).status == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--host", "0.0.0.0"), "needs a token"),
        (("--host", ""), "needs a token"),
        (("--host", "0.0.0.0", "--token", "short"), "16 or more"),
        (("--panes", 2), "need DATA"),
    ],
)
def test_it_refuses_to_start(options, cause):
    assert cause in panemine("serve", *options).refusal(2)


def test_a_port_in_use_is_one_line(address, data):
    assert "--port" in panemine("serve", data, "--port", urlsplit(address).port).refusal(1)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/query", b"{", 400),
        ("/query", b"[]", 400),
        ("/query", b"[" * 100_000, 400),
        ("/query", b" " * 300_000, 413),
        ("/query", None, 405),
        ("/page/..%2Froutes.py", None, 404),
        ("/results/%ff", None, 404),
        ("/history/together?rows=x", None, 400),
    ],
    ids=range(8),
)
def test_bad_input_is_a_4xx_with_a_message(address, path, body, status):
    assert call(address, path, body).refusal(status)


def test_connections_are_bounded_in_number(source, monkeypatch):
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 3)
    with serving(source, Listener(port=0)) as address:
        with ExitStack() as stack:
            connections = [stack.enter_context(connect(address)) for _ in range(4)]
            assert connections[-1].recv(100).startswith(b"HTTP/1.1 503")
        wait_for(lambda: call(address, "/status").status == 200)


def test_a_caller_that_stalls_is_dropped(source, monkeypatch):
    monkeypatch.setattr(server, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(routes, "BODY_SECONDS", 0.1)
    with serving(source, Listener(port=0)) as address:
        with connect(address) as unfinished:
            unfinished.sendall(b"POST /query HTTP/1.1\r\nHost: localhost\r\n")
            unfinished.sendall(b"Content-Length: 9\r\n\r\n{")
            assert unfinished.recv(100).startswith(b"HTTP/1.1 408")
        with connect(address) as silent:
            assert silent.recv(100) == b""
