"""split.py MICROSECONDS SECONDS [wait]: 60% of its time is under sixty, and 40% under forty."""

import sys
import time


def left(steps):
    while steps:
        steps -= 1


def right(steps):
    while steps:
        steps -= 1


def sixty(steps):
    left(steps)


def forty(steps):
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
