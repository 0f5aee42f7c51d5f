#!/usr/bin/env python3
"""Times `seedbed monitor`: catching up on Diffusion Policy logs, and idling on empty seeds."""

import argparse
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SEEDS = 3
STEPS_PER_EVALUATION = 142  # Makes 1,000 evaluations of three seeds 52 MB.
ROLLOUTS = 50


def write_log(path, evaluations, rng):
    with open(path, "w") as log:
        for step in range(evaluations * STEPS_PER_EVALUATION):
            epoch, batch = divmod(step, STEPS_PER_EVALUATION)
            line = {
                "train_loss": rng.random(),
                "global_step": step,
                "epoch": epoch,
                "lr": rng.random() * 1e-4,
            }
            if batch == STEPS_PER_EVALUATION - 1:
                line |= {f"test/sim_max_reward_{100000 + i}": rng.random() for i in range(ROLLOUTS)}
                line |= {"test/mean_score": rng.random(), "val_loss": rng.random()}
            print(json.dumps(line), file=log)


def one_pass(seedbed, folder, *flags):
    """Wall seconds, CPU seconds and peak MiB of `monitor --once`."""
    # GNU time, because a child of this script would start with the script's own peak memory.
    usage = folder / "usage.txt"
    timer = ["time", "-q", "-o", usage, "-f", "%U %S %M"]
    started = time.perf_counter()
    subprocess.run(
        [*timer, seedbed, "monitor", "--input", folder, "--once", *flags],
        check=bool(flags),  # Without a key there is nothing to find, and --once says so.
        stderr=None if flags else subprocess.DEVNULL,
    )
    wall = time.perf_counter() - started
    user, system, kib = map(float, usage.read_text().split())
    return wall, user + system, kib / 1024


def measure(label, repeats, *arguments):
    walls, cpus, peaks = zip(*(one_pass(*arguments) for _ in range(repeats)))
    wall = statistics.median(walls)
    print(
        f"{label}: {wall * 1000:.0f} ms ({min(walls) * 1000:.0f} to {max(walls) * 1000:.0f}), "
        f"CPU {statistics.median(cpus):.2f} s, {max(peaks):.1f} MiB",
        flush=True,
    )
    return wall


def catch_up(seedbed, folder, evaluations, repeats):
    size = 0
    for seed in range(SEEDS):
        log = folder / f"train_{seed}" / "logs.json.txt"
        log.parent.mkdir(exist_ok=True)
        write_log(log, evaluations, random.Random(seed))
        size += log.stat().st_size
    label = f"{SEEDS} seeds of {evaluations:,} evaluations ({size / 1e6:.0f} MB)"
    wall = measure(label, repeats, seedbed, folder, "--key", "test/mean_score")
    assert len((folder / "metrics" / "logs.json.txt").read_text().splitlines()) == evaluations
    return wall


def python_pass(script, python, folder, evaluations):
    """Seconds until Diffusion Policy's monitor, which never exits, has written its last row."""
    shutil.rmtree(folder / "metrics")
    (folder / "config.yaml").write_text("{}\n")
    rows = folder / "metrics" / "logs.json.txt"
    last_step = f'"global_step": {evaluations * STEPS_PER_EVALUATION - 1},'.encode()
    command = [python, script, "--input", folder, "--key", "test/mean_score"]
    started = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as monitor:
        while not (rows.exists() and last_step in rows.read_bytes()[-4096:]):
            if monitor.poll() is not None:
                sys.exit(f"{script} exited with status {monitor.returncode}; run it to see why")
            time.sleep(0.02)
        wall = time.perf_counter() - started
        monitor.kill()
    return wall


def compare(args, folder, evaluations, ours):
    if args.script is None:
        print("multirun_metrics.py: skipped, since --script does not name it")
        return
    walls = [
        python_pass(args.script, args.python, folder, evaluations) for _ in range(args.repeats)
    ]
    wall = statistics.median(walls)
    print(
        f"multirun_metrics.py: {wall:.2f} s ({min(walls):.2f} to {max(walls):.2f}), "
        f"{wall / ours:.1f} times seedbed's",
        flush=True,
    )
    shutil.rmtree(folder / "metrics")


def idle(seedbed, folder, seconds):
    command = [seedbed, "monitor", "--input", folder, "--key", "test/mean_score"]
    with subprocess.Popen(command) as monitor:

        def cpu_seconds():
            return int(Path(f"/proc/{monitor.pid}/schedstat").read_text().split()[0]) / 1e9

        time.sleep(5)  # Past catching up.
        before = cpu_seconds()
        time.sleep(seconds)
        print(f"idle on those logs: {(cpu_seconds() - before) / seconds:.4%} of a core", flush=True)
        monitor.send_signal(signal.SIGINT)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seedbed", nargs="?", default="build/seedbed")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--empty-seeds", type=int, default=200_000)
    parser.add_argument("--script", help="multirun_metrics.py in a Diffusion Policy checkout")
    parser.add_argument("--python", default="python3", help="one that can run it")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        small = catch_up(args.seedbed, Path(scratch), 1_000, args.repeats)
        compare(args, Path(scratch), 1_000, small)
        idle(args.seedbed, scratch, 20)
        large = catch_up(args.seedbed, Path(scratch), 10_000, args.repeats)
        print(f"ten times the size takes {large / small:.1f} times as long")
    with tempfile.TemporaryDirectory() as scratch:
        os.mkdir(f"{scratch}/logs")
        for seed in range(args.empty_seeds):
            os.mkdir(f"{scratch}/train_{seed}")
            for stream in ("stdout", "stderr"):
                Path(f"{scratch}/logs/train_{seed}.{stream}.txt").touch()
        measure(f"{args.empty_seeds:,} seeds without metrics", 3, args.seedbed, Path(scratch))


if __name__ == "__main__":
    main()
