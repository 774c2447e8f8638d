/*
 * gaps MS [SLEEPERS]: spins under 30 frames, reading the clock. Whatever interrupts it shows as a
 * gap between two readings. Prints their lengths in nanoseconds, as JSON.
 */
#include "work.h"

enum {
    FRAMES = 30,
    GAP_NS = 2000,
    GAPS_MAX = 1 << 20,
};

static uint32_t gaps_ns[GAPS_MAX];
static size_t gap_count;

FRAME void watch_the_clock(uint64_t length_ns)
{
    uint64_t last_ns = work_clock_ns(CLOCK_MONOTONIC), end_ns = last_ns + length_ns;
    while (last_ns < end_ns && gap_count < GAPS_MAX) {
        uint64_t now_ns = work_clock_ns(CLOCK_MONOTONIC);
        if (now_ns - last_ns > GAP_NS)
            gaps_ns[gap_count++] = (uint32_t)(now_ns - last_ns);
        last_ns = now_ns;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void nest(int frames, uint64_t length_ns)
{
    volatile char locals[144];
    locals[0] = 0;
    if (frames)
        nest(frames - 1, length_ns);
    else
        watch_the_clock(length_ns);
    (void)locals[0];
}

static void *doze(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    WORK_CHECK(argc > 1);
    for (long i = argc > 2 ? strtol(argv[2], NULL, 10) : 0; i > 0; i--)
        work_thread(doze, NULL);
    memset(gaps_ns, 1, sizeof gaps_ns / 8);
    nest(FRAMES, strtoull(argv[1], NULL, 10) * WORK_MS);
    for (size_t i = 0; i < gap_count; i++)
        printf("%c%u", i ? ',' : '[', gaps_ns[i]);
    puts(gap_count ? "]" : "[]");
    return 0;
}
