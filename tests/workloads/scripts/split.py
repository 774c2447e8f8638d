"""split.py MICROSECONDS SECONDS [wait] [shared]: 60% of its time is under sixty, 40% under forty.

With "shared", both make their calls through one function.
"""

import sys
import time

IS_SHARED = "shared" in sys.argv


def left(steps):
    while steps:
        steps -= 1


def right(steps):
    while steps:
        steps -= 1


def via(function, steps):
    function(steps)


def sixty(steps):
    if IS_SHARED:
        via(left, steps)
    else:
        left(steps)


def forty(steps):
    if IS_SHARED:
        via(right, steps)
    else:
        right(steps)


def main():
    start = time.thread_time()
    for _ in range(2000):
        left(200)
    steps = round(float(sys.argv[1]) * 0.4 / (time.thread_time() - start))
    if "wait" in sys.argv:
        print("ready", flush=True)
        sys.stdin.read()
    rounds = range(1 + int(2000 / float(sys.argv[1])))
    end = time.thread_time() + float(sys.argv[2])
    while time.thread_time() < end:
        for _ in rounds:
            sixty(steps)
            forty(steps)
            sixty(steps)
            forty(steps)
            sixty(steps)


main()
