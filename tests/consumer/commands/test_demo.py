import re
import signal
import subprocess
from collections import Counter
from itertools import combinations

import pytest

from consumer.demo.shop import FASHION_SECONDS, FASHIONS, PRICES, Shop
from tests.support.processes import PANEMINE, Process, http_get


@pytest.mark.parametrize("turn", range(len(FASHIONS)))
def test_the_fashion_of_the_moment_makes_the_best_pair(turn):
    baskets = Shop().baskets(3000, turn * FASHION_SECONDS)
    pairs = Counter(pair for basket in baskets for pair in combinations(sorted(basket), 2))
    assert set(pairs.most_common(1)[0][0]) <= set(FASHIONS[turn].products)
    assert {item for basket in baskets for item in basket} == PRICES.keys()


def test_it_ends_by_itself_and_shows_both_kinds(tmp_path):
    picture = tmp_path / "demo.svg"
    command = [PANEMINE, "demo", "--seconds", "1", "--picture", picture]
    with Process(command, {"PANEMINE_KAFKA__BOOTSTRAP_SERVERS": "127.0.0.1:1"}) as demo:
        assert demo.wait(180) == 0
    for kind in ("closed", "weighted"):
        assert re.search(rf"^  {kind}, [\d,]+ baskets in [\d.]+ ms: \w+", demo.log(), re.MULTILINE)
        assert kind in picture.read_text("utf-8")
    assert "\x1b" not in demo.log()


def run_its_commands(demo):
    commands = re.findall(r"^  ((?:export|panemine) .*)", demo.log(), re.M)
    script = " && ".join(commands) + " --count 1"
    shell = {"env": {"PATH": "/usr/bin:/bin"}, "capture_output": True, "text": True}
    done = subprocess.run(["sh", "-c", script], timeout=120, **shell)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_commands_that_it_shows_work_from_another_shell():
    with Process([PANEMINE, "demo", "--seconds", "300"]) as demo:
        demo.wait_until(lambda: "  weighted, " in demo.log(), 180)
        output = run_its_commands(demo)
        for heading in ("10 rules in", " contrast pattern", "closed: 10 closed patterns in"):
            assert heading in output
        demo.signal(signal.SIGINT)
        assert demo.wait() == 0


@pytest.mark.slow
def test_the_incident_is_named_on_the_terminal_and_on_the_page():
    with Process([PANEMINE, "demo", "incident", "--seconds", "300"]) as demo:
        demo.wait_until(lambda: " expected)" in demo.log(), 180)
        assert "all is well" in demo.log().partition("planted")[0]
        assert " expected)" not in demo.log().partition("planted")[0]
        culprit = "cloud.region=eu-west, service.version=2.4.0 ("
        demo.wait_until(lambda: culprit in demo.log(), 30)
        port = re.search(r"In a browser: http://127.0.0.1:(\d+)", demo.log())[1]
        assert "cloud.region=eu-west" in http_get(int(port), "/results/errors")[1]
        assert "http.route=/invoice" in run_its_commands(demo)  # always flaky, so only asked for
        demo.signal(signal.SIGINT)
        assert demo.wait() == 0
