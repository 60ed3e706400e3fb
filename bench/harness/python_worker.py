"""Workloads like those of workloads.lua, under py-spy.

usage: python_worker.py WORKLOAD [OPTION]  prints the slowdown and the rate
       python_worker.py heap BYTES         prints the seconds of a dump
"""

import json
import os
import signal
import subprocess
import sys
import time
from typing import Callable, Generator

SLICE, START_UP = 0.1, 0.3
OUTPUT = os.environ["BUILD"] + "/bench/py-spy.txt"
DOCUMENT = [
    {"id": n, "name": f'item "{n}"', "price": n + 0.25, "tags": ["new", "sale"]}
    for n in range(50)
]


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def grow(depth: int) -> list:
    return [grow(depth - 1), grow(depth - 1)] if depth else []


def count(tree: list) -> int:
    return 1 + count(tree[0]) + count(tree[1]) if tree else 1


def echo() -> Generator[int, int, None]:
    ball = 0
    while True:
        ball = yield ball + 1


def ping_pong() -> None:
    partner = echo()
    ball = next(partner)
    for _ in range(20000):
        ball = partner.send(ball)


STEPS: dict[str, Callable[[], object]] = {
    "recursion": lambda: fibonacci(21),
    "dkjson": lambda: json.loads(json.dumps(DOCUMENT, indent=1)),
    "binary trees": lambda: count(grow(12)),
    "ping-pong": ping_pong,
    "100,000 coroutines": ping_pong,
}


def time_a_step(step: Callable[[], object], seconds: float) -> float:
    began, steps = time.monotonic(), 0
    while time.monotonic() - began < seconds:
        step()
        steps += 1
    return (time.monotonic() - began) / steps


def compare(step: Callable[[], object], options: list[str]) -> None:
    time_a_step(step, SLICE)
    before = time_a_step(step, SLICE)
    words = f"py-spy record -r 1000 -f raw -p {os.getpid()} -o".split()
    spy = subprocess.Popen(words + [OUTPUT] + options, stdout=subprocess.DEVNULL)
    began = time.monotonic()
    time_a_step(step, START_UP)
    profiled = time_a_step(step, SLICE)
    elapsed = time.monotonic() - began
    spy.send_signal(signal.SIGINT)
    assert spy.wait() == 0
    after = time_a_step(step, SLICE)
    with open(OUTPUT) as stacks:
        samples = sum(int(line.split()[-1]) for line in stacks)
    print(profiled / ((before + after) / 2), samples / elapsed, sep="\t")


def time_a_dump(size: int) -> None:
    record_size = 400
    kept = [{"name": f"entity {n}", "at": [n, n]} for n in range(size // record_size)]
    began = time.monotonic()
    subprocess.check_output(["py-spy", "dump", "-p", str(os.getpid())])
    print(time.monotonic() - began, len(kept), sep="\t")


if sys.argv[1] == "heap":
    time_a_dump(int(sys.argv[2]))
else:
    crowd = [echo() for _ in range(100000 if "coroutines" in sys.argv[1] else 0)]
    compare(STEPS[sys.argv[1]], sys.argv[2:])
