"""A network line between standard input and output and a command: slow, cut, and counted.

Each connection adds its bytes to DIR/sent and DIR/received, as seen from home. The line is cut as
soon as DIR/down exists.
"""

import argparse
import os
import queue
import subprocess
import threading
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("dir", type=Path)
parser.add_argument("--delay", type=float, default=0, help="seconds, each way")
parser.add_argument("--down-after", type=int, help="make DIR/down once this much was received")
parser.add_argument("--hold-after", type=int, help="then receive only 1 MB a second")
parser.add_argument("command", nargs="+")
args = parser.parse_args()
child = subprocess.Popen(args.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
down = args.dir / "down"


def carry(source, sink, name):
    on_the_way = queue.Queue(maxsize=0 if args.delay else 1)

    def arrive():
        while (item := on_the_way.get())[1]:
            time.sleep(max(item[0] - time.monotonic(), 0))
            sink.write(item[1])
            sink.flush()
        os._exit(0)

    threading.Thread(target=arrive, daemon=True).start()
    total = 0
    with open(args.dir / name, "a", buffering=1) as counts:
        while data := os.read(source.fileno(), 1 << 18):
            total += len(data)
            print(len(data), file=counts)
            if name == "received" and args.down_after and total > args.down_after:
                down.touch()
                os._exit(0)
            if name == "received" and args.hold_after and total > args.hold_after:
                (args.dir / "held").touch()
                time.sleep(len(data) / 1e6)
            on_the_way.put((time.monotonic() + args.delay, data))
    on_the_way.put((0, b""))


threading.excepthook = lambda _: os._exit(0)
with open(0, "rb") as ours_in, open(1, "wb") as ours_out:
    for way in (ours_in, child.stdin, "sent"), (child.stdout, ours_out, "received"):
        threading.Thread(target=carry, args=way, daemon=True).start()
    while not down.exists():
        time.sleep(0.02)
    os._exit(0)
