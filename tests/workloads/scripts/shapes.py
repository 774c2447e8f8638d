"""shapes.py SHAPE [wait]: the ways in which a Python function comes to run, or to wait."""

import asyncio
import ctypes
import os
import subprocess
import sys
import threading
import time
import zlib


def burn(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(5000))  # hot line


def squeeze():
    data = os.urandom(1 << 16).hex().encode()
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        zlib.compress(data)


def producer():
    for _ in range(10):
        yield burn(0.015)


def consumer():
    return list(producer())


async def coroutine():
    for _ in range(10):
        burn(0.015)
        await asyncio.sleep(0)


async def awaiter():
    await coroutine()


def by_key():
    sorted([1], key=lambda _: burn())


def größe_函数():
    burn()


def deep(depth):
    return deep(depth - 1) if depth else burn()


def nap():
    time.sleep(0.3)


def in_thread():
    burn()


def in_fork():
    burn()
    os._exit(0)


def in_subprocess():
    burn()


def generated():
    for i in range(8):
        names = {"burn": burn}
        exec(f"def made_{i}(): burn(0.05)", names)
        names.pop(f"made_{i}")()


def tour():
    squeeze()
    consumer()
    asyncio.run(awaiter())
    by_key()
    größe_函数()
    deep(400)
    generated()
    nap()
    thread = threading.Thread(target=in_thread)
    thread.start()
    thread.join()
    os.waitpid(os.fork() or in_fork(), 0)
    subprocess.run([sys.executable, __file__, "in_subprocess"], check=True)


def rival():
    burn(0.4)


def contend():
    threads = [threading.Thread(target=rival) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def bottomless():
    sys.setrecursionlimit(5000)
    deep(2000)


def sleeps():
    """Python would retry after EINTR, so this calls the C library itself."""
    usleep = ctypes.CDLL(None).usleep
    cut_short = 0
    for _ in range(10000):
        sum(range(3000))
        cut_short += usleep(1) != 0
    print(cut_short, "cut short;", len(os.listdir("/proc/self/fd")), "descriptors")


def through_c():
    squeeze()
    by_key()


def latecomers():
    """Works briefly in libraries that it has only just loaded."""
    time.sleep(0.3)
    __import__("_lzma").LZMACompressor(preset=0).compress(bytes(range(256)) * 9000)
    __import__("_bz2").BZ2Compressor(1).compress(bytes(range(256)) * 500)
    __import__("_decimal").Context(prec=6000).sqrt(2)


def wild():
    """Points a live function's name at nothing."""

    def victim():
        burn()

    code = victim.__code__
    words = (ctypes.c_size_t * 24).from_address(id(code))
    at = list(words).index(id(code.co_qualname))
    words[at] = 8
    victim()
    words[at] = id("wild.<locals>.victim")
    by_key()
    os._exit(0)


if "wait" in sys.argv:
    print("ready", flush=True)
    sys.stdin.read()
globals()[sys.argv[1]]()
