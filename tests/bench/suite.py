#!/usr/bin/env python3
"""Times a report across problems, for docs/performance.md."""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

METHODS, PROBLEMS, SEEDS = 5, 100, 10


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert len(report["comparisons"]) == (METHODS - 1) * PROBLEMS
    assert all(method["iqm"]["ci95"] for method in report["suite"]["methods"])
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    noise = random.Random(1)
    rows = [
        f"m{method},e{problem},{seed},{noise.gauss(problem / 50 + method / 20, 0.2)}\n"
        for method in range(METHODS)
        for problem in range(PROBLEMS)
        for seed in range(SEEDS)
    ]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "scores.csv")
        table.write_text("algo,env,seed,score\n" + "".join(rows))
        command = [sys.argv[1], "report", table, "--normalize", "none", "--json"]
        times = sorted(cpu_seconds(command) for _ in range(5))
    print(f"{METHODS} methods, {PROBLEMS} problems, {SEEDS} seeds: {times[2]:.2f} s of CPU")


if __name__ == "__main__":
    main()
