/* A small program to record: each of its threads spends its time in a different state. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

/* Keeps a function a frame of its own. */
#define FRAME __attribute__((noinline)) static

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool finished;
static _Thread_local volatile uint64_t result;
static int shared_core;

/* A macro, so that the time counts as its caller's own. */
#define COMPUTE(rounds)                                                                            \
    do {                                                                                           \
        for (int i = 0; i < (rounds)*100000; i++)                                                  \
            result = result * 6364136223846793005u + 1;                                            \
    } while (0)

static void pause_ms(long ms)
{
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000}, NULL);
}

FRAME void parse_request(void)
{
    COMPUTE(20);
}

FRAME void render_page(void)
{
    COMPUTE(70);
}

FRAME void update_ledger(void)
{
    pthread_mutex_lock(&ledger);
    COMPUTE(10);
    pthread_mutex_unlock(&ledger);
}

/* User, and Lock whenever the auditor has the ledger. */
FRAME void serve(void)
{
    parse_request();
    render_page();
    update_ledger();
}

/* Idle, part of it while holding the lock. */
FRAME void audit(void)
{
    pause_ms(500);
    pthread_mutex_lock(&ledger);
    pause_ms(200);
    pthread_mutex_unlock(&ledger);
}

/* Preempted, since two of these share one core. */
FRAME void compress(void)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(shared_core, &cores);
    sched_setaffinity(0, sizeof cores, &cores);
    COMPUTE(300);
    pause_ms(450);
}

/* Kernel. */
FRAME void gather_entropy(void)
{
    static char pool[1 << 20];
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < 30 && read(fd, pool, sizeof pool) > 0; i++)
        ;
    close(fd);
    pause_ms(600);
}

struct job {
    const char *name;
    void (*step)(void);
    pthread_t thread;
};

static void *run_job(void *argument)
{
    const struct job *job = argument;
    pthread_setname_np(pthread_self(), job->name);
    while (!finished)
        job->step();
    return NULL;
}

int main(void)
{
    struct job jobs[] = {{.name = "server", .step = serve},
                         {.name = "auditor", .step = audit},
                         {.name = "compress-1", .step = compress},
                         {.name = "compress-2", .step = compress},
                         {.name = "entropy", .step = gather_entropy}};
    const size_t count = sizeof jobs / sizeof *jobs;

    shared_core = sched_getcpu();
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]))
            return 1;
    pause_ms(2750);
    finished = 1;
    for (size_t i = 0; i < count; i++)
        pthread_join(jobs[i].thread, NULL);
    return 0;
}
