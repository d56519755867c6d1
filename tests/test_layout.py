"""Imports run one way."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
SHARED_WITH_CONSUMER = re.compile(r"miner($|\.(jit|frames|limits|times)\b)")


def imports_of(package):
    """Each file with each module that it imports."""
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield file, node.module
            elif isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)


def test_the_consumer_takes_only_what_the_miner_shares():
    taken = [(file, name) for file, name in imports_of("consumer") if name.startswith("miner")]
    assert taken
    assert [(file, name) for file, name in taken if not SHARED_WITH_CONSUMER.match(name)] == []


def test_the_miner_knows_nothing_of_kafka():
    imported = {name.partition(".")[0] for _, name in imports_of("miner")}
    assert "numba" in imported
    assert not imported & {"consumer", "confluent_kafka"}
