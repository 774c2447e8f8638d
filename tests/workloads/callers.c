/* Time that has no caller unless a profiler works for it. Each case prints its parts' true shares.
 */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>

#include "tests/workloads/work.h"

enum {
    PAGES = 256,
    PAGE_BYTES = 4096,
    PARTS_MAX = 5,
};

struct part {
    const char *name;
    void (*run)(void);
};

static char buffer[1 << 20], *pages;
static int zeros, noise;
static uint64_t period_ns, phase_end_ns;

/* Keeps the call before it from becoming a jump. */
#define STAY() __asm__ volatile("")

/* Runs the parts in turn for `ms` on the clock, and prints each one's percentage of that. */
static void take_turns(const struct part *parts, clockid_t clock, const char *ms)
{
    uint64_t spent_ns[PARTS_MAX] = {0}, start_ns = work_clock_ns(clock), now_ns = start_ns;

    while (now_ns < start_ns + strtoull(ms, NULL, 10) * WORK_MS) {
        for (size_t i = 0; parts[i].name; i++) {
            uint64_t before_ns = now_ns;
            parts[i].run();
            now_ns = work_clock_ns(clock);
            spent_ns[i] += now_ns - before_ns;
        }
    }
    for (size_t i = 0; parts[i].name; i++)
        printf("%s %.1f\n", parts[i].name,
               100.0 * (double)spent_ns[i] / (double)(now_ns - start_ns));
}

FRAME void draw_random(void)
{
    for (int i = 0; i < 100; i++)
        WORK_CHECK(getrandom(buffer, 4096, 0) > 0);
}

FRAME void read_zeros(void)
{
    for (int i = 0; i < 100; i++)
        WORK_CHECK(read(zeros, buffer, 128 << 10) > 0);
}

FRAME void touch_pages(void)
{
    for (size_t i = 0; i < PAGES; i++)
        ((volatile char *)pages)[i * PAGE_BYTES] = 1;
}

FRAME void drop_pages(void)
{
    WORK_CHECK(madvise(pages, (size_t)PAGES * PAGE_BYTES, MADV_DONTNEED) == 0);
}

FRAME void compute(void)
{
    for (int i = 0; i < 600000; i++)
        STAY();
}

/* mix MS */
static void mix(char **arguments)
{
    zeros = open("/dev/zero", O_RDONLY);
    pages = mmap(NULL, (size_t)PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    take_turns((const struct part[]){{"draw_random", draw_random},
                                     {"read_zeros", read_zeros},
                                     {"touch_pages", touch_pages},
                                     {"drop_pages", drop_pages},
                                     {"compute", compute},
                                     {0}},
               CLOCK_THREAD_CPUTIME_ID, arguments[0]);
}

/* Nothing reads a clock between the calls, so next to no time is spent in user code. */
FRAME void load_config(void)
{
    for (int i = 0; i < 50; i++)
        WORK_CHECK(read(noise, buffer, sizeof buffer) > 0);
}

/* long_calls MS [wait] */
static void long_calls(char **arguments)
{
    noise = open("/dev/urandom", O_RDONLY);
    if (arguments[1])
        work_await_go();
    take_turns((const struct part[]){{"load_config", load_config}, {0}}, CLOCK_THREAD_CPUTIME_ID,
               arguments[0]);
}

/* holds_breakpoints MS: takes every debug register, as a debugger might. */
static void holds_breakpoints(char **arguments)
{
    struct perf_event_attr watch = {.type = PERF_TYPE_BREAKPOINT,
                                    .size = sizeof watch,
                                    .bp_type = HW_BREAKPOINT_X,
                                    .bp_addr = (uintptr_t)compute,
                                    .bp_len = sizeof(long),
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};

    while (syscall(SYS_perf_event_open, &watch, 0, -1, -1, 0ul) >= 0)
        continue;
    long_calls(arguments);
}

FRAME void short_nap(void)
{
    work_sleep_ns(WORK_MS / 10);
    STAY();
}

FRAME void longer_nap(void)
{
    work_sleep_ns(3 * WORK_MS / 10);
    STAY();
}

/* naps MS */
static void naps(char **arguments)
{
    take_turns((const struct part[]){{"short_nap", short_nap}, {"longer_nap", longer_nap}, {0}},
               CLOCK_MONOTONIC, arguments[0]);
}

#define PHASE(name)                                                                                \
    FRAME void name(void)                                                                          \
    {                                                                                              \
        for (phase_end_ns += period_ns / 4; work_clock_ns(CLOCK_MONOTONIC) < phase_end_ns;)        \
            for (int i = 0; i < 1000; i++)                                                         \
                __asm__ volatile("# " #name);                                                      \
    }

PHASE(phase_a)
PHASE(phase_b)
PHASE(phase_c)
PHASE(phase_d)

/* phases MS PERIOD_US: four in a loop that keeps to the wall clock. */
static void phases(char **arguments)
{
    period_ns = 1000 * strtoull(arguments[1], NULL, 10);
    phase_end_ns = work_clock_ns(CLOCK_MONOTONIC);
    take_turns((const struct part[]){{"phase_a", phase_a},
                                     {"phase_b", phase_b},
                                     {"phase_c", phase_c},
                                     {"phase_d", phase_d},
                                     {0}},
               CLOCK_THREAD_CPUTIME_ID, arguments[0]);
}

int main(int argc, char **argv)
{
    (void)argc;
    return work_main(argv, (const struct work_case[]){{"mix", mix},
                                                      {"long_calls", long_calls},
                                                      {"holds_breakpoints", holds_breakpoints},
                                                      {"naps", naps},
                                                      {"phases", phases},
                                                      {0}});
}
