#!/usr/bin/env python3
"""Measures seedbed, Ray, GNU parallel and xargs, in turn, on the same work.

Each sample runs in fresh network and PID namespaces, so that it can reach only loopback, and all
that it started ends with it. Ray is never started without them. Use a quiet machine.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve()
SEEDS = 3
SLOTS = 2
RAY_PORT = 6379
RAY_ENV = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps the node's address at 127.0.0.1.
}


class Seedbed:
    """Like its peers, `launch` runs `command` once for each index, which it appends."""

    measures = ("cold", "warm", "remote", "failure", "trivial", "idle")

    def __init__(self, args):
        self.program = args.seedbed
        self.available = os.access(self.program, os.X_OK)
        self.standing = False

    def prepare(self, slots):
        """Whatever must be started before anything can be launched."""

    def stand(self, slots):
        self.standing = True
        subprocess.Popen([self.program, "coordinator"])
        subprocess.Popen([self.program, "worker", "--cpus", str(slots), "--gpus", "0"])
        listing = [self.program, "workers"]
        while b"ready" not in subprocess.run(listing, capture_output=True, check=False).stdout:
            time.sleep(0.05)

    def launch(self, command, count, slots):
        where = [] if self.standing else ["--local-cpus", str(slots)]
        flags = ["--seeds", f"0-{count - 1}", "--num-gpus", "0", *where]
        return subprocess.Popen([self.program, "run", *flags, "--", *command, "{seed}"])


class Ray:
    measures = ("cold", "warm", "failure", "trivial", "idle")

    def __init__(self, args):
        self.python = args.ray_python
        self.available = bool(self.python) and shutil.which(self.python) is not None

    def prepare(self, slots):
        if os.getpid() != 1:
            sys.exit("refusing to start Ray outside a private namespace")
        head = ["--head", f"--port={RAY_PORT}", f"--num-cpus={slots}", "--num-gpus=0"]
        private = ["--node-ip-address=127.0.0.1", "--disable-usage-stats"]
        start = [self.python, "-m", "ray.scripts.scripts", "start", "--include-dashboard=False"]
        subprocess.run([*start, *head, *private], check=True)

    stand = prepare

    def launch(self, command, count, slots):
        client = HERE.with_name("ray_client.py")
        return subprocess.Popen([self.python, client, str(RAY_PORT), str(count), *command])


class Xargs:
    measures = ("cold", "trivial")

    def __init__(self, args):
        self.available = shutil.which(self.words(1)[0]) is not None

    def words(self, slots):
        return ["xargs", f"-P{slots}", "-n1"]

    def prepare(self, slots):
        pass

    def launch(self, command, count, slots):
        process = subprocess.Popen([*self.words(slots), *command], stdin=subprocess.PIPE, text=True)
        process.stdin.write("".join(f"{index}\n" for index in range(count)))
        process.stdin.close()
        return process


class Parallel(Xargs):
    def words(self, slots):
        return ["parallel", "--will-cite", "--quote", f"-j{slots}"]


LAUNCHERS = {"seedbed": Seedbed, "ray": Ray, "parallel": Parallel, "xargs": Xargs}


def script(body):
    """A command that notes when it started, in start.INDEX, then runs `body`."""
    return ["sh", "-c", f"date +%s.%N > start.$0; {body}"]


def stamps(name, count=SEEDS):
    """Waits for that many time stamps, and takes them."""
    paths = [Path(f"{name}.{index}") for index in range(count)]
    deadline = time.monotonic() + 180
    while not all(path.exists() and path.read_text().endswith("\n") for path in paths):
        if time.monotonic() > deadline:
            raise TimeoutError(f"no {name}.* files came")
        time.sleep(0.1)
    values = [float(path.read_text()) for path in paths]
    for path in paths:
        path.unlink()
    return values


def cold(launcher, args):
    begin = time.time()
    launcher.prepare(SEEDS)
    launcher.launch(script(""), SEEDS, SEEDS)
    return {"nothing running, to 3 seeds started (ms)": 1000 * (max(stamps("start")) - begin)}


def warm(launcher, args):
    launcher.stand(SEEDS)
    return {"warm cluster, to 3 seeds started (ms)": second_launch_ms(launcher, args)}


def remote(launcher, args):
    """As on another machine, where the command has the access file but not the local socket."""
    launcher.stand(SEEDS)
    home = os.environ["SEEDBED_HOME"]
    os.environ.update(SEEDBED_ACCESS=f"{home}/access.json", SEEDBED_HOME=f"{home}2")
    return {"warm cluster, over TLS (ms)": second_launch_ms(launcher, args)}


def second_launch_ms(launcher, args):
    launcher.launch(script(""), SEEDS, SEEDS).wait()
    stamps("start")
    time.sleep(args.settle)
    begin = time.time()
    launcher.launch(script(""), SEEDS, SEEDS)
    return 1000 * (max(stamps("start")) - begin)


def failure(launcher, args):
    os.mkfifo("go")
    fail = f"[ $0 = {SEEDS - 1} ] && read _ < go && date +%s.%N > fail.0 && exit 1"
    sibling = "trap 'date +%s.%N > int.$0; kill $!; exit' INT; sleep 600 & wait"
    launcher.prepare(SEEDS)
    launcher.launch(script(f"{fail}; {sibling}"), SEEDS, SEEDS)
    stamps("start")
    time.sleep(args.settle)
    Path("go").write_text("\n")
    delay = max(stamps("int", SEEDS - 1)) - stamps("fail", 1)[0]
    return {"a failure, to the siblings' signal (ms)": 1000 * delay}


def trivial(launcher, args):
    launcher.prepare(SLOTS)
    time.sleep(args.settle if isinstance(launcher, Ray) else 0)
    begin = time.time()
    if launcher.launch(["/bin/true"], args.tasks, SLOTS).wait() != 0:
        sys.exit("the run failed")
    return {f"{args.tasks} trivial seeds on {SLOTS} slots (s)": time.time() - begin}


def idle(launcher, args):
    launcher.prepare(SEEDS)
    launcher.launch(script("exec sleep 600"), SEEDS, SEEDS)
    stamps("start")
    time.sleep(args.settle)
    everyone = [path for path in Path("/proc").glob("[0-9]*") if path.name != "1"]
    ours = [
        path
        for path in everyone
        if path.joinpath("cmdline").read_bytes()[:5] not in (b"sleep", b"")
    ]

    def cpu_seconds():
        threads = [file for path in ours for file in path.glob("task/*/schedstat")]
        return {file: int(file.read_text().split()[0]) / 1e9 for file in threads}

    before = cpu_seconds()
    time.sleep(args.window)
    used = sum(now - before.get(thread, 0) for thread, now in cpu_seconds().items())
    rollups = [path.joinpath("smaps_rollup").read_text().split() for path in ours]
    return {
        "idle with 3 seeds: PSS (MiB)": sum(int(r[r.index("Pss:") + 1]) for r in rollups) / 1024,
        "idle with 3 seeds: CPU (% of a core)": 100 * used / args.window,
    }


MEASURES = {measure.__name__: measure for measure in (cold, warm, remote, failure, trivial, idle)}


def isolation():
    """The command prefix that gives a sample its namespaces, or [] where there can be none."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    prefix = ["unshare", *user, "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
    prefix += ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    works = (
        shutil.which("unshare") and subprocess.run([*prefix, "true"], check=False).returncode == 0
    )
    return prefix if works else []


def make_repository(work, files):
    for number in range(files):
        path = Path(work, "src", f"part{number // 100}", f"module{number}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"NUMBER = {number}\n")
        os.utime(path, (1e9, 1e9))  # git reads again each file that is as new as its index.
    git = ["git", "-C", work, "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-q"], ["add", "src"], ["-c", "gc.auto=0", "commit", "-qm", "start"]):
        subprocess.run([*git, *words], check=True)
    os.sync()


def take_sample(prefix, args, measure, launcher):
    with tempfile.TemporaryDirectory(prefix="sb") as work:  # Short, for Ray's sockets.
        # Without this file in HOME, Ray probes cloud metadata addresses.
        Path(work, "ray_bootstrap_config.yaml").write_text("{}\n")
        if args.repository:
            make_repository(work, args.repository)
        private = {"HOME": work, "TMPDIR": work, "RAY_TMPDIR": work, "SEEDBED_HOME": f"{work}/home"}
        with Path(work, "log").open("w+") as log:
            done = subprocess.run(
                [
                    *prefix,
                    sys.executable,
                    HERE,
                    "--sample",
                    json.dumps([vars(args), measure, launcher]),
                ],
                cwd=work,
                env=os.environ | RAY_ENV | private,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                check=False,
            )
            if done.returncode != 0:
                log.seek(0)
                sys.exit(f"{measure} failed for {launcher}:\n{log.read()[-3000:]}")
        return json.loads(Path(work, "sample.json").read_text())


def print_rows(samples):
    for title, by_launcher in samples.items():
        print(title)
        ours = statistics.median(by_launcher.get("seedbed", [0]))
        for name, values in by_launcher.items():
            median = statistics.median(values)
            ratio = f"{median / ours:9.3g} times seedbed's" if ours and name != "seedbed" else ""
            spread = f"({min(values):.4g} to {max(values):.4g})"
            print(f"  {name:9}{median:9.4g}  {spread:22}{ratio}", flush=True)


def main():
    if sys.argv[1:2] == ["--sample"]:
        settings, measure, launcher = json.loads(sys.argv[2])
        args = argparse.Namespace(**settings)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's `&` ignores it.
        sample = MEASURES[measure](LAUNCHERS[launcher](args), args)
        Path("sample.json").write_text(json.dumps(sample))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seedbed", type=os.path.abspath)
    parser.add_argument("--ray-python", default=os.environ.get("RAY_PYTHON"), help="one with Ray")
    parser.add_argument("--only", nargs="+", default=list(MEASURES), choices=MEASURES)
    parser.add_argument("--launchers", nargs="+", default=list(LAUNCHERS), choices=LAUNCHERS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--tasks", type=int, default=2000)
    parser.add_argument("--repository", type=int, default=0, help="files of a git tree to start in")
    parser.add_argument("--settle", type=float, default=3, help="seconds to let things go quiet")
    parser.add_argument("--window", type=float, default=20, help="seconds of idle CPU to measure")
    args = parser.parse_args()
    prefix = isolation()
    if not prefix:
        sys.exit("this needs network and PID namespaces: run it as root, or allow user namespaces")
    present = [name for name in args.launchers if LAUNCHERS[name](args).available]
    for name in args.launchers:
        if name not in present:
            print(f"{name}: skipped, since it was not found")
    for measure in args.only:
        samples = {}
        for _ in range(args.runs):
            for name in present:
                if measure in LAUNCHERS[name].measures:
                    for title, value in take_sample(prefix, args, measure, name).items():
                        samples.setdefault(title, {}).setdefault(name, []).append(value)
        print_rows(samples)


if __name__ == "__main__":
    main()
