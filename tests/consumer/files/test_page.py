"""The examples of docs/files.md, as written."""

import re

from miner import load_kernels
from tests.consumer.commands.test_manual import play
from tests.support.tools import ROOT


def test_the_commands(tmp_path, monkeypatch):
    load_kernels()
    monkeypatch.chdir(tmp_path)
    play("files.md")


def test_mlxtends_frame_gives_mlxtends_answer():
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.DOTALL)
    exec(example, names := {})
    theirs, ours = names["theirs"], names["ours"]
    assert len(ours) == 3
    assert dict(zip(map(frozenset, ours["items"]), ours["support"], strict=True)) == dict(
        zip(theirs["itemsets"], theirs["support"], strict=True)
    )
