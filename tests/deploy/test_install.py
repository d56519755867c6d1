"""An installed panemine works outside the checkout, on its declared dependencies alone."""

import json
import sys

import pytest

from tests.support.tools import ROOT, output_of, tool


def test_a_wheel_and_a_git_url_each_give_a_working_command(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    tool("git")
    output_of(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # by way of the sdist
    (wheel,) = tmp_path.glob("*.whl")
    output_of(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, panemine = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/panemine"
    (tmp_path / "baskets.dat").write_text("1 2 3\n1 2\n2 3\n1 2\n")
    query = ["--kind", "closed", "--top-k", "1", "--min-length", "2", "--json"]

    for source in (wheel, f"git+{ROOT.as_uri()}"):
        output_of(pip, "install", "--no-compile", source)
        result = json.loads(output_of(panemine, "mine", "baskets.dat", *query, cwd=tmp_path))
        assert result["patterns"] == [{"items": ["1", "2"], "count": 3, "support": 0.75}]
        assert "weighted" in output_of(panemine, "demo", "--seconds", "3", cwd=tmp_path)
        output_of(pip, "uninstall", "--yes", "panemine")
        assert not panemine.exists()
