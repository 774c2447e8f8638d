/* Small stories that the viewer's and the page's first screen should tell. */
#include <profd.h>
#include <sched.h>

#include "tests/workloads/work.h"

static pthread_mutex_t savings = PTHREAD_MUTEX_INITIALIZER, checking = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static void nap(uint64_t ms)
{
    work_sleep_ns(ms * WORK_MS);
}

FRAME void transfer(pthread_mutex_t *from, pthread_mutex_t *to)
{
    pthread_mutex_lock(from);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(to);
}

static void *run_teller(void *is_first)
{
    pthread_setname_np(pthread_self(), is_first ? "teller-1" : "teller-2");
    transfer(is_first ? &savings : &checking, is_first ? &checking : &savings);
    return NULL;
}

static void *read_commands(void *unused)
{
    int ends[2];
    char letter;

    pthread_setname_np(pthread_self(), "pipe-reader");
    WORK_CHECK(pipe(ends) == 0);
    pthread_barrier_wait(&barrier);
    WORK_CHECK(read(ends[0], &letter, 1) == 1);
    return unused;
}

/* Two threads deadlock after a pause of so many ms, a third reads a pipe, and the main one sleeps.
 */
static void hang(char **arguments)
{
    nap(strtoul(arguments[0], NULL, 10));
    pthread_barrier_init(&barrier, NULL, 4);
    work_thread(run_teller, "");
    work_thread(run_teller, NULL);
    work_thread(read_commands, NULL);
    pthread_barrier_wait(&barrier);
    work_say("ready");
    nap(strtoul(arguments[1], NULL, 10));
}

FRAME void update_ledger(void)
{
    pthread_mutex_lock(&savings);
    pthread_mutex_unlock(&savings);
}

FRAME void render_page(void)
{
    work_spin(300);
}

static void *run_server(void *unused)
{
    pthread_setname_np(pthread_self(), "server");
    render_page();
    pthread_barrier_wait(&barrier);
    update_ledger();
    return unused;
}

static void *run_auditor(void *unused)
{
    pthread_setname_np(pthread_self(), "auditor");
    pthread_mutex_lock(&savings);
    pthread_barrier_wait(&barrier);
    nap(300);
    pthread_mutex_unlock(&savings);
    return unused;
}

/* A busy thread waits for a lock whose holder only ever sleeps. */
static void hold(char **arguments)
{
    (void)arguments;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t auditor = work_thread(run_auditor, NULL);
    pthread_join(work_thread(run_server, NULL), NULL);
    pthread_join(auditor, NULL);
}

static void *run_renderer(void *name)
{
    pthread_setname_np(pthread_self(), name);
    render_page();
    nap(50);
    return NULL;
}

static void share_core(char **arguments)
{
    cpu_set_t cores;

    (void)arguments;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    WORK_CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
    pthread_t first = work_thread(run_renderer, "first");
    pthread_join(work_thread(run_renderer, "second"), NULL);
    pthread_join(first, NULL);
}

static void nest(char **arguments)
{
    (void)arguments;
    PROFD_ZONE("request");
    nap(5);
    for (int i = 0; i < 2; i++) {
        PROFD_ZONE("parse");
        nap(5);
        {
            PROFD_ZONE("allocate");
            nap(5);
        }
    }
}

/* Nothing changes during the nap, which a zone marks. */
static void step(char **arguments)
{
    size_t size = 64 << 20;
    char *memory = malloc(size);

    (void)arguments;
    PROFD_COUNTER("connections", 5);
    PROFD_COUNTER("ratio", 0.0004);
    memset(memory, 1, size);
    __asm__ volatile("" : : "r"(memory) : "memory");
    {
        PROFD_ZONE("nap");
        nap(1000);
    }
    PROFD_COUNTER("connections", 100);
    render_page();
    free(memory);
}

FRAME void snapshot_cache(void)
{
    static char cache[4 << 20], snapshot[sizeof cache];
    uint64_t until_ns = work_clock_ns(CLOCK_THREAD_CPUTIME_ID) + 300 * WORK_MS;

    PROFD_ZONE("stall");
    while (work_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        memcpy(snapshot, cache, sizeof cache);
}

/* The main thread renders, and later stalls in memcpy while another renders. */
static void stall(char **arguments)
{
    (void)arguments;
    render_page();
    nap(100);
    pthread_t helper = work_thread(run_renderer, "helper");
    snapshot_cache();
    pthread_join(helper, NULL);
}

/* A zone of 150 ms with the given name. */
static void dawdle(char **arguments)
{
    profd_zone_begin(arguments[0], NULL, 0);
    nap(150);
    profd_zone_end();
}

int main(int count, char **arguments)
{
    static const struct work_case cases[] = {
        {"hang", hang}, {"hold", hold},   {"share_core", share_core}, {"nest", nest},
        {"step", step}, {"stall", stall}, {"dawdle", dawdle},         {0}};

    (void)count;
    return work_main(arguments, cases);
}
