"""Run every benchmark, each in a process of its own, or the one named with its arguments."""

import subprocess
import sys

BENCHMARKS = ("mining", "papers", "retail", "incidents", "reading", "decoding", "worker", "serving")

chosen, arguments = sys.argv[1:2], sys.argv[2:]
if not set(chosen) <= set(BENCHMARKS):
    sys.exit(f"Usage: python -m benchmarks [{' | '.join(BENCHMARKS)} [ARGUMENTS]]")
failed = [
    name
    for name in chosen or BENCHMARKS
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *arguments])
]
if failed:
    sys.exit(f"These benchmarks failed: {', '.join(failed)}")
