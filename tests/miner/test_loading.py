"""Loading kernels ahead leaves none for a query to wait for. Each case needs a new process."""

import subprocess
import sys

PROGRAM = """
import importlib, pkgutil, miner
from miner import Query

miner.load_kernels({arguments})
for found in pkgutil.walk_packages(miner.__path__, "miner."):
    for name, value in vars(importlib.import_module(found.name)).items():
        is_kernel = getattr(value, "targetoptions", {{}}).get("nogil")
        if is_kernel and value.__module__ == found.name and not value.signatures:
            print(found.name)
"""


def modules_left_by(arguments):
    command = [sys.executable, "-c", PROGRAM.format(arguments=arguments)]
    return set(subprocess.check_output(command, text=True).split())


def test_everything_is_every_kernel():
    assert modules_left_by("everything=True") == set()


def test_queries_add_their_own_kernels_and_no_others():
    left = modules_left_by("[Query(kind='partners', by='aisle'), Query(kind='closed', top_k=1)]")
    assert not left & {"miner.kinds.partners", "miner.search.grouping", "miner.standing.border"}
    assert left >= {"miner.kinds.complete", "miner.kinds.utility", "miner.causes.rows"}
