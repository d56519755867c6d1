"""Run every benchmark, each in a process of its own."""

import subprocess
import sys

failed = [
    name
    for name in ("mining", "papers", "worker")
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode
]
if failed:
    sys.exit(f"These benchmarks failed: {', '.join(failed)}")
