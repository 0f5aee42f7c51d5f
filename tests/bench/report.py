#!/usr/bin/env python3
"""Times `seedbed report` beside DuckDB and pandas, and prints a table for docs/performance.md.

Each program gives every metric's mean and standard deviation across seeds, from each seed's last
value. The means must agree. The data takes up to 4 GB of the temporary folder.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import duckdb
import numpy as np

KEYS = [f"metric_{i:02}" for i in range(40)]

# A rival is given a glob and keys, and prints the means and its seconds, without its imports.
RIVAL = """
import glob, json, sys, time
import {library}
files, keys = sys.argv[1], sys.argv[2:]
started = time.perf_counter()
{work}
print(json.dumps([dict(zip(keys, means)), time.perf_counter() - started]))
"""
RIVALS = {
    "duckdb": """
duckdb.execute("SET enable_progress_bar = false")
reader = "read_csv" if files.endswith(".csv") else "read_json"
last = ", ".join(f"arg_max({key}, step) AS {key}" for key in keys)
seeds = f"SELECT {last} FROM {reader}('{files}', filename = true) GROUP BY filename"
row = duckdb.sql(f"SELECT avg(COLUMNS(*)), stddev(COLUMNS(*)) FROM ({seeds})").fetchone()
means = row[: len(keys)]
""",
    "pandas": """
tables = (pandas.read_csv(file, usecols=keys) for file in glob.glob(files))
last = pandas.DataFrame([table.iloc[-1].copy() for table in tables])
means, _ = last.mean().tolist(), last.std()
""",
}


def seed_file(run, seed, name):
    folder = run / f"train_{seed}"
    folder.mkdir(parents=True)
    return folder / name


def write_tables(run, name, seeds, steps):
    """Random numbers of up to five digits, some of them negative."""
    columns = ", ".join(f"round(random() * 4 - 1, 4) AS {key}" for key in KEYS)
    with duckdb.connect() as database:
        for seed in range(seeds):
            rows = f"SELECT range AS step, {columns} FROM range({steps})"
            database.execute(f"COPY ({rows}) TO '{seed_file(run, seed, name)}'")


def repeat_steps(source, run, times):
    for seed, path in enumerate(sorted(source.glob("*/metrics.csv"))):
        header, *rows = path.read_bytes().splitlines(keepends=True)
        tails = [row[row.index(b",") :] for row in rows]
        with open(seed_file(run, seed, path.name), "wb") as file:
            file.write(header)
            for first in range(0, times * len(tails), len(tails)):
                file.write(b"".join(b"%d%b" % row for row in enumerate(tails, first)))


def repeat_seeds(source, run, times):
    for seed, path in enumerate(times * sorted(source.glob("*/metrics.csv"))):
        os.link(path, seed_file(run, seed, path.name))


def with_checksum(rows):
    """Each row of bytes, followed by its CRC-32C as TensorFlow masks it."""
    table = np.arange(256, dtype="<u4")
    for _ in range(8):
        table = (table >> 1) ^ ((table & 1) * np.uint32(0x82F63B78))
    crc = np.full(len(rows), 0xFFFFFFFF, dtype="<u4")
    for column in rows.T:
        crc = table[(crc ^ column) & 0xFF] ^ (crc >> 8)
    crc = ~crc
    masked = ((crc >> 15) | (crc << 17)) + np.uint32(0xA282EAD8)
    return np.hstack([rows, masked[:, None].view(np.uint8)])


def write_events(run, seeds, steps):
    """One event a value, as add_scalar writes them. Returns the means of the last values."""
    count = steps * len(KEYS)

    def constant(data):
        return np.tile(np.frombuffer(data, np.uint8), (count, 1))

    step = np.repeat(np.arange(steps) + (1 << 14), len(KEYS))  # Always a varint of three bytes.
    varint = np.stack([step & 127 | 128, step >> 7 & 127 | 128, step >> 14], 1).astype(np.uint8)
    tags = np.tile(np.array([list(key.encode()) for key in KEYS], np.uint8), (steps, 1))
    size = tags.shape[1]
    summary = bytes([0x2A, size + 9, 0x0A, size + 7, 0x0A, size])
    start = np.hstack([constant(b"\x09" + bytes(8) + b"\x10"), varint, constant(summary), tags])
    length = with_checksum(constant((start.shape[1] + 5).to_bytes(8, "little")))
    last = []
    for seed in range(seeds):
        values = np.random.default_rng(seed).random((count, 1), dtype=np.float32)
        events = with_checksum(np.hstack([start, constant(b"\x15"), values.view(np.uint8)]))
        np.hstack([length, events]).tofile(seed_file(run, seed, "events.out.tfevents.1.host"))
        last.append(values[-len(KEYS) :, 0])
    return dict(zip(KEYS, np.mean(last, axis=0, dtype=float)))


def measure(command):
    """A program's output as JSON, and its wall seconds, CPU seconds and peak MiB."""
    # GNU time, because a child of this script would start with the script's own peak memory.
    started = time.perf_counter()
    result = subprocess.run(["time", "-f", "%U %S %M", *command], capture_output=True, check=False)
    wall = time.perf_counter() - started
    if result.returncode != 0:
        sys.exit(f"{command[0]} failed: {result.stderr.decode()}")
    user, system, kib = map(float, result.stderr.splitlines()[-1].split())
    return json.loads(result.stdout), wall, user + system, kib / 1024


class Case:
    """One folder of seeds, and the keys to report."""

    def __init__(self, args, run, keys=(), means=None):
        self.seedbed, self.run, self.keys, self.means = args.seedbed, run, keys, means
        self.samples = {}
        os.sync()  # Writing back would compete for the cores.

    def first(self):
        shutil.rmtree(self.run / ".seedbed-cache", ignore_errors=True)
        return self.second()

    def second(self):
        flags = [f"--key={key}" for key in self.keys]
        report, *cost = measure([self.seedbed, "report", self.run, "--json", *flags])
        return {key: m["mean"] for key, m in report["variants"][0]["metrics"].items()}, *cost

    def duckdb(self):
        return self.rival("duckdb")

    def pandas(self):
        return self.rival("pandas")

    def rival(self, library):
        files = self.run / "*" / next((self.run / "train_0").iterdir()).name
        script = RIVAL.format(library=library, work=RIVALS[library])
        command = [sys.executable, "-c", script, files, *(self.keys or KEYS)]
        (means, seconds), _, cpu, mib = measure(command)
        return means, seconds, cpu, mib

    def take_turns(self, repeats, *programs):
        for program in repeats * programs:
            means, *cost = getattr(self, program)()
            self.means = self.means or means
            if not all(
                math.isclose(means[k], self.means[k], abs_tol=1e-9) for k in self.keys or KEYS
            ):
                sys.exit(f"{program} disagrees on {self.run.name}: {means}, against {self.means}")
            self.samples.setdefault(program, []).append(cost)
        return self

    def seconds(self, program):
        return statistics.median(wall for wall, _, _ in self.samples[program])

    def cell(self, program):
        if program not in self.samples:
            return ""
        walls, _, peaks = zip(*self.samples[program])
        spread = f" ({min(walls):.3g}–{max(walls):.3g})" if len(walls) > 1 else ""  # noqa: RUF001
        return f"{self.seconds(program):.3g} s{spread}, {max(peaks):.0f} MiB"

    def print_row(self, label):
        size = sum(path.stat().st_size for path in self.run.glob("train_*/*"))
        cpu = statistics.median(cpu for _, cpu, _ in self.samples["first"])
        cells = [self.cell("first"), f"{cpu:.3g} s", *map(self.cell, ("second", *RIVALS))]
        print(f"| {label}, {size / 1e6:,.0f} MB |", " | ".join(cells), "|", flush=True)
        return self


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seedbed", nargs="?", default="build/seedbed")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=60)
    parser.add_argument("--steps", type=int, default=20_000)
    args = parser.parse_args()
    seeds, steps, repeats = args.seeds, args.steps, args.repeats
    ours = ("first", "second")

    print(f"| {seeds} seeds, {len(KEYS)} metrics | First report | Its CPU | Second report ", end="")
    print(f"| DuckDB {duckdb.__version__} | pandas {version('pandas')} |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        csv, wide, long, jsonl, events = (
            Path(scratch, name) for name in ("csv", "wide", "long", "jsonl", "events")
        )
        write_tables(csv, "metrics.csv", seeds, steps)
        base = Case(args, csv).take_turns(repeats, *ours, *RIVALS)
        base.print_row(f"CSV, {steps:,} steps")
        one = Case(args, csv, KEYS[20:21]).take_turns(repeats, *ours, *RIVALS)
        one.print_row("the same, for one key")

        repeat_seeds(csv, wide, 10)
        wider = Case(args, wide, means=base.means).take_turns(1, *ours)
        wider.print_row("ten times the seeds")
        repeat_steps(csv, long, 10)
        longer = Case(args, long, means=base.means).take_turns(1, *ours)
        longer.print_row("ten times the steps")
        shutil.rmtree(long)

        write_tables(jsonl, "metrics.jsonl", seeds, steps // 4)
        lines = Case(args, jsonl).take_turns(repeats, *ours, "duckdb")
        lines.print_row(f"JSON Lines, {steps // 4:,} steps")
        means = write_events(events, seeds, steps // 10)
        board = Case(args, events, means=means).take_turns(repeats, *ours)
        board.print_row(f"TensorBoard, {steps // 10:,} steps")

    first, second, rival = map(base.seconds, (*ours, "duckdb"))
    print(
        f"\nOn the CSV, a first report is {rival / first:.1f} times as fast as DuckDB, and a "
        f"second {rival / second:.0f} times. Ten times the seeds take\n"
        f"{wider.seconds('first') / first:.1f} times as long, and ten times the steps "
        f"{longer.seconds('first') / first:.1f} times."
    )


if __name__ == "__main__":
    main()
