import io

import pytest

from consumer.kafka.admin import KafkaAdmin
from consumer.kafka.clients import Clients
from consumer.settings import load_settings
from tests.support.processes import wait_for

START = 1_700_000_040_000
QUESTION = (
    "This can't be undone. [y/N] \npanemine: nothing was deleted: answer yes, or pass --yes\n"
)


def test_a_name_with_nothing_stored(deploy):
    site = deploy()
    assert site.run("reset", "--yes") == (0, f"{site.name} has no stored window.\n", "")


@pytest.mark.parametrize(
    "panes", [{"pane_baskets": 2}, {"pane_seconds": 1, "grace_seconds": 0, "idle_seconds": 0.1}]
)
def test_it_warns_before_it_asks_once_the_input_has_lost_part_of_the_window(
    deploy, panes, monkeypatch
):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    site = deploy(window={"panes": 2, **panes})
    for offset in range(8):  # the window will be the last four
        site.send([[f"item-{offset}"]], timestamp=START + 500 * offset)
    with site.running():
        newest = {"kind": "closed", "top_k": 1, "include": ["item-7"]}
        wait_for(lambda: site.ask(newest)["patterns"])
    admin = KafkaAdmin(Clients(load_settings(site.config)))

    site.configure(input={"start": "latest"})
    assert "will not come back" in site.run("reset").err
    site.configure(input={})
    admin.delete_before(site.input, {0: 3})
    assert site.run("reset").err == f"Forget the stored window of {site.name}? {QUESTION}"
    admin.delete_before(site.input, {0: 5})
    warning, question = site.run("reset").err.split("\n", 1)
    assert "doesn't reach back to the start of the stored window" in warning
    assert question.endswith(QUESTION)

    assert site.run("reset", "--yes").status == 0
    assert site.run("reset", "--yes").err == ""
