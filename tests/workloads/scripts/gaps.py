"""Reads the clock 30 different functions deep, and says what share of its time went in gaps."""

import time

GAP_NS = 2000
RUN_NS = 1_500_000_000


def watch():
    now = start = time.perf_counter_ns()
    lost = 0
    while now - start < RUN_NS:
        before, now = now, time.perf_counter_ns()
        if now - before > GAP_NS:
            lost += now - before
    print(f"held up {100 * lost / (now - start):.3f}", flush=True)


def descend():
    step = watch
    for depth in range(27):
        names = {"inner": step}
        exec(f"def level_{depth}(): inner()", names)
        step = names[f"level_{depth}"]
    step()


descend()
