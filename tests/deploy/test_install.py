"""An installed panemine works outside the checkout, on its declared dependencies alone."""

import json
import os
import re
import shlex
import sys

import pytest

from tests.support.processes import Process, WorkerProcess, free_port
from tests.support.tools import ROOT, output_of, tool

pytestmark = pytest.mark.slow

NEWEST_PYTHON = os.environ.get("TEST_NEWEST_PYTHON", sys.executable)
ENDLESS = ("demo", "serve", "watch")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs into a new environment of some Python, and puts that first on the PATH."""

    def install(python, source):
        output_of(python, "-m", "venv", "venv")
        output_of("venv/bin/pip", "install", "--no-compile", source)
        monkeypatch.setenv("PATH", str(tmp_path / "venv/bin"), prepend=os.pathsep)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return install


def readme_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


def mines_through_a_path(folder):
    (folder / "paths.toml").write_text('input.items = "$.lines[*].sku"')
    (folder / "orders.jsonl").write_text('{"lines": [{"sku": "tea"}, {"sku": "jam"}]}\n')
    query = ["--config", "paths.toml", "--kind", "closed", "--top-k", "1", "--json"]
    (best,) = json.loads(output_of("panemine", "mine", "orders.jsonl", *query))["patterns"]
    return best["items"] == ["jam", "tea"]


def test_the_wheel_runs_the_readmes_examples_on_the_newest_python(
    install, deploy, tmp_path, monkeypatch
):
    output_of(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # by way of the sdist
    (wheel,) = tmp_path.glob("*.whl")
    lines = re.findall(r"^panemine .*", "".join(readme_blocks("sh")), re.MULTILINE)
    install(NEWEST_PYTHON, f"{wheel}[serve]")
    assert mines_through_a_path(tmp_path)

    shop = deploy()
    monkeypatch.setenv("PANEMINE_NAME", shop.name)
    monkeypatch.setenv("PANEMINE_TOPICS__INPUT", shop.input)
    monkeypatch.setenv("PANEMINE_KAFKA__BOOTSTRAP_SERVERS", shop.broker.bootstrap)
    config = re.search(r"--config (\S+)", "\n".join(lines))[1]
    (tmp_path / config).write_text(readme_blocks("toml")[0])
    for words in (shlex.split(line, comments=True) for line in lines):
        if words[1] == "worker":
            shop.enter_context(WorkerProcess(None, command=words)).wait_ready(600)  # it compiles
        elif words[1] in ENDLESS:
            port = ["--port", free_port()] if words[1] == "serve" else []
            with Process([*words, *port]) as running:
                running.wait_until(running.log, 180)
                assert "Traceback" not in running.log()
        else:
            assert output_of(*words)
    for code in readme_blocks("python"):
        shown = re.findall(r"^# (.*)", code, re.MULTILINE)
        assert output_of("python", "-c", code).splitlines() == shown
    assert "weighted" in output_of("panemine", "demo", "--seconds", "3")


def test_a_git_url_gives_a_working_command(install, tmp_path, monkeypatch):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    tool("git")
    compiled = os.environ.get("NUMBA_CACHE_DIR", ROOT / "miner/__pycache__")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(compiled))  # the wheel's test compiles afresh
    install(sys.executable, f"git+{ROOT.as_uri()}")
    assert mines_through_a_path(tmp_path)
