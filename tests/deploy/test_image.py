"""The Dockerfile's own steps and entry point, run in a folder by users other than root."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.deploy.shipped import DEPLOY
from tests.support.processes import WorkerProcess
from tests.support.tools import ROOT, missing, output_of

BUILDER = 65_000


def as_user(uid):
    """Only root can become another user. Anyone else is already not root."""
    return {"user": uid, "group": uid, "extra_groups": []} if os.geteuid() == 0 else {}


def python_for(uid):
    check = "import ensurepip, sys; assert sys.version_info >= (3, 11)"
    for python in (os.path.realpath(sys.executable), "/usr/bin/python3"):
        command = ["sh", "-c", shlex.join([python, "-c", check])]
        if subprocess.run(command, capture_output=True, cwd="/", **as_user(uid)).returncode == 0:
            return python
    return missing("install a Python 3.11+ that every user can run, such as Debian's python3-venv")


class Image:
    """Follows the Dockerfile with `root` standing for `/`."""

    def __init__(self, root):
        self.root = root
        text = (DEPLOY / "image/Dockerfile").read_text().replace("\\\n", " ")
        text = re.sub(r"/(opt/panemine|etc/panemine|src)\b", rf"{root}\g<0>", text)
        self.steps = re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE)
        last = dict(self.steps)
        self.uid = int(last["USER"].partition(":")[0])
        self.command = json.loads(last["ENTRYPOINT"]) + json.loads(last["CMD"])
        self.env = dict(pair.split("=") for pair in os.path.expandvars(last["ENV"]).split())
        self.source = Path(last["WORKDIR"])

    def build(self):
        (self.root / "bin").mkdir()
        (self.root / "bin/python").symlink_to(python_for(BUILDER))
        self.source.mkdir()
        env = os.environ | {"PATH": f"{self.root}/bin:/usr/bin:/bin", "HOME": str(self.source)}
        for instruction, arguments in self.steps:
            if instruction == "COPY" and not arguments.startswith("--from"):
                self._copy(*arguments.split())
            elif instruction == "RUN":
                if os.geteuid() == 0:
                    output_of("chown", "-hR", str(BUILDER), self.root)
                output_of("sh", "-c", arguments, cwd=self.source, env=env, **as_user(BUILDER))
        shutil.rmtree(self.source)  # the last stage doesn't have it

    def _copy(self, *paths):
        allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
        *sources, target = paths
        for source in sources:
            assert any(Path(source).is_relative_to(path) for path in allowed), source
            if (ROOT / source).is_dir():
                ignore = shutil.ignore_patterns("__pycache__")
                shutil.copytree(ROOT / source, self.source / target, ignore=ignore)
            else:
                (self.source / target).mkdir(exist_ok=True)
                shutil.copy(ROOT / source, self.source / target)


@pytest.fixture
def image(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Not tmp_path, which no other user may enter.
    with tempfile.TemporaryDirectory(prefix="panemine-image-") as root:
        Path(root).chmod(0o755)
        yield Image(Path(root))


def test_the_images_kernels_use_bmi2_where_the_cpus_own_would():
    ask = [sys.executable, "-c", "from miner.jit.instructions import *; print(cpu_has('bmi2'))"]
    launch = ["sh", "-c", '. "$0" && exec "$@"', DEPLOY / "image/kernels.sh"]
    assert output_of(*launch, *ask) == output_of(*ask)


def test_the_image_starts_without_compiling_and_mines_with_its_files_read_only(kafka, image):
    image.build()
    settings = Path(image.env["PANEMINE_CONFIG"])
    settings.parent.mkdir(parents=True)
    name = f"image-{uuid.uuid4().hex[:8]}"
    settings.write_text(f"""
        name = "{name}"
        kafka.bootstrap.servers = "{kafka.bootstrap}"
        topics.input = "{kafka.create_topic(f"{name}.baskets")}"
        window.pane_baskets = 3
        schedule = [{{id = "s", every_panes = 1, query = {{kind = "closed", top_k = 1}}}}]
    """)
    # A layer keeps no fractions of a second, so the cache must not depend on the files' times.
    output_of("find", image.root, "-name", "*.py", "-exec", "touch", "-d", "@1", "{}", "+")
    output_of("chmod", "-R", "a-w", image.root)
    env = image.env | {"HOME": "/", "PANEMINE_METRICS__HOST": "127.0.0.1"}
    user = {"cwd": "/", **as_user(image.uid)}

    assert image.uid != 0
    with WorkerProcess(None, env, image.command, **user) as worker:
        worker.wait_ready()
        feed = [*image.command[:-1], "feed", "--format", "dat", "-"]
        output_of(*feed, input="1 2\n1 2 3\n2\n", env=env, **user)
        top = 'panemine_top_pattern_baskets{pattern="2",schedule="s"}'
        assert worker.wait_until(lambda: worker.metrics().get(top)) == 3
        for query in (["causes", "--recent-panes", "1"], ["partners"]):
            output_of(*image.command[:-1], "request", "--kind", *query, env=env, **user)
        assert worker.stop() == 0
    assert "compiling" not in worker.log().lower()
