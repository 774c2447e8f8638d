"""Counts at the bottom of twenty nested calls."""


def count():
    total = 0
    for number in range(12_000_000):
        total += number


def descend(depth):
    if depth:
        descend(depth - 1)
    else:
        count()


descend(19)
