#!/usr/bin/env python3
"""What --ssh takes to bring files home, beside rsync over the same ssh. It needs root."""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HOST_SCRIPT = Path(__file__).resolve().parent.parent / "ssh" / "host.sh"
# The files are made beforehand, and linked into the seed's folder when the clock starts.
TRAINER = """#!/bin/bash
lab=$1 dir=$2
cp -al "$HOME/$3" "$dir/.ready"
trap 'date +%s.%N > "$lab/signalled"; exit 1' INT
touch "$lab/started"
read -r how < "$lab/gate"
if [[ $how == stay ]]; then
  mv "$dir/.ready" "$dir/checkpoint-1"
  while sleep 0.02; do date +%s.%N; done
fi
"""


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.005)


def peak_mib(pid: int) -> float:
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) / 1024


class Lab:
    """One host, a, and a project that it cannot see."""

    def __init__(self, seedbed: str, root: Path) -> None:
        self.seedbed, self.root = seedbed, root
        self.dir, self.project = root / "lab", root / "project"
        self.project.mkdir()
        self.machine = subprocess.Popen([HOST_SCRIPT, "boot", self.dir, "a", self.project])
        wait_for((self.dir / "a/up").exists)
        os.mkfifo(self.dir / "gate")
        self.ssh = f"ssh -q -F {self.dir}/config"
        self.env = {**os.environ, "SEEDBED_SSH": self.ssh, "SEEDBED_HOME": str(root / "home")}
        (self.project / "train.sh").write_text(TRAINER)
        (self.project / "train.sh").chmod(0o755)

    def fill(self, name: str, files: int, size: int) -> None:
        folder = self.dir / "a/home" / name
        folder.mkdir()
        for number in range(files):
            with open(folder / f"{number}.dat", "wb") as file:
                for done in range(0, size, 1 << 20):
                    file.write(os.urandom(min(size - done, 1 << 20)))

    def set_line(self, arguments: str | None) -> None:
        (self.dir / "a/line").unlink(missing_ok=True)
        if arguments:
            (self.dir / "a/line").write_text(arguments)

    def clear(self) -> Path:
        out = self.project / "out"
        subprocess.run(["rm", "-rf", out], check=True)
        os.sync()
        return out

    def start(self, files: str) -> tuple[subprocess.Popen[bytes], Path]:
        """Returns once the seed waits at its gate."""
        out = self.clear()
        (self.dir / "started").unlink(missing_ok=True)
        flags = ["--ssh", "a", "--seeds", "0", "--no-monitor", "-q", "--run-dir", str(out)]
        command = ["./train.sh", str(self.dir), "{dir}", files, "{seed}"]
        run = subprocess.Popen(
            [self.seedbed, "run", *flags, "--", *command],
            cwd=self.project,
            env=self.env,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: (self.dir / "started").exists() or run.poll() is not None)
        return run, out

    def processes(self) -> list[int]:
        """Those of seedbed, on both machines."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                ours = os.fsencode(self.root) in (folder / "environ").read_bytes()
                if ours and (folder / "comm").read_text().startswith("seedbed"):
                    found.append(int(folder.name))
            except OSError:
                continue
        return found

    def bring_home(self, files: str) -> tuple[float, float]:
        """Seconds from the seed's exit to its record at home, and the largest process's MiB."""
        run, out = self.start(files)
        pids, peak = self.processes(), 0.0
        begin = time.monotonic()
        (self.dir / "gate").write_text("exit\n")

        def is_home() -> bool:
            nonlocal peak
            if any((out / ".seedbed/attempts").glob("*.exit")):
                return True
            for pid in pids:
                with contextlib.suppress(OSError, ValueError):
                    peak = max(peak, peak_mib(pid))
            return False

        wait_for(is_home)
        seconds = time.monotonic() - begin
        if run.wait() != 0:
            raise RuntimeError("the run failed")
        return seconds, peak

    def rsync(self, files: str) -> tuple[float, float]:
        """Seconds, and seconds until the files are on the disk too, as seedbed's are."""
        out = self.clear()
        begin = time.monotonic()
        subprocess.run(["rsync", "-a", "-e", self.ssh, f"a:{files}/", out], check=True)
        copied = time.monotonic() - begin
        subprocess.run(["sync", "-f", out], check=True)
        return copied, time.monotonic() - begin

    def meddle(self, files: str) -> tuple[float, float]:
        """While a checkpoint travels: the seconds of the latest line, and of a cancel."""
        run, out = self.start(files)
        (self.dir / "gate").write_text("stay\n")
        log, late = out / "logs/train_0.stdout.txt", 0.0
        wait_for(lambda: any((out / ".seedbed/incoming").glob("*/*")) and log.stat().st_size)
        for _ in range(200):
            late = max(late, time.time() - float(log.read_text().split("\n")[-2]))
            time.sleep(0.01)
        if (out / "train_0/checkpoint-1").exists():
            raise RuntimeError("the checkpoint came too soon; raise --megabytes")
        signalled, begin = self.dir / "signalled", time.time()
        signalled.unlink(missing_ok=True)
        run.send_signal(signal.SIGINT)
        wait_for(lambda: signalled.exists() and signalled.read_text())
        subprocess.run([self.seedbed, "cancel", "--force", out], env=self.env, capture_output=True)
        run.wait()
        return late, float(signalled.read_text()) - begin

    def sent_for_project(self) -> int:
        counts = self.dir / "a/sent"
        counts.unlink(missing_ok=True)
        self.bring_home("none")
        return sum(map(int, counts.read_text().split()))


def compare(lab: Lab, title: str, files: str, runs: int) -> None:
    samples = [(*lab.bring_home(files), *lab.rsync(files)) for _ in range(runs)]
    ours, _, theirs, synced = (statistics.median(column) for column in zip(*samples))
    print(
        f"{title}: {ours:.2f} s; rsync {theirs:.2f} s ({ours / theirs:.2f}x), "
        f"with sync {synced:.2f} s ({ours / synced:.2f}x); "
        f"largest process {max(sample[1] for sample in samples):.0f} MiB",
        flush=True,
    )


def measure(lab: Lab, megabytes: int, runs: int) -> None:
    lab.fill("large", 1, megabytes * 10**6)
    lab.fill("medium", 1, megabytes * 10**6 // 5)
    lab.fill("small", 10_000, 4000)
    lab.fill("none", 0, 0)
    compare(lab, f"{megabytes} MB in one file", "large", runs)
    compare(lab, "10,000 files of 4 kB", "small", runs)
    lab.set_line("--delay 0.05")
    compare(lab, f"50 ms each way, {megabytes // 5} MB in one file", "medium", runs)
    compare(lab, "50 ms each way, 10,000 files of 4 kB", "small", runs)
    late, cancel = lab.meddle("large")
    print(f"50 ms each way, behind a checkpoint: a line {late:.2f} s, a cancel {cancel:.2f} s")

    lab.set_line("--delay 0")
    for number in range(2000):
        (lab.project / f"{number}.dat").write_bytes(os.urandom(50_000))
    first, again = lab.sent_for_project(), lab.sent_for_project()
    print(f"a project of 100 MB in 2,000 files: {first / 1e6:.1f} MB, then {again / 1e6:.3f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seedbed")
    parser.add_argument("--megabytes", type=int, default=1000, help="of the large file")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        lab = Lab(os.path.abspath(args.seedbed), Path(root))
        try:
            measure(lab, args.megabytes, args.runs)
        finally:
            for pid in lab.processes():
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            lab.machine.kill()
            lab.machine.wait()


if __name__ == "__main__":
    main()
