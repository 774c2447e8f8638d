/* Gives exports and reports something known to say. The first argument picks what. */
#include <profd.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "tests/workloads/zones_common.h"

#define APART __attribute__((noinline)) static

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t announced;
static pid_t waiter_tid;

__attribute__((always_inline)) static inline void tokenize(uint64_t ms)
{
    uint64_t until_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * OS_MS;
    while (os_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        for (volatile int letter = 0; letter < 200000; letter++)
            continue;
}

APART void parse(void)
{
    PROFD_ZONE("parsing");
    tokenize(PARSE_MS);
}

APART void render(void)
{
    burn_ms(100);
}

APART void rest(void)
{
    usleep(200000);
}

static void phases(void)
{
    parse();
    render();
    rest();
}

static void *wait_for_mutex(void *unused)
{
    waiter_tid = gettid();
    sem_post(&announced);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void contend(void)
{
    sem_init(&announced, 0, 0);
    pthread_mutex_lock(&mutex);
    pthread_t waiter = start_thread(wait_for_mutex, NULL);
    sem_wait(&announced);
    await_sleep(waiter_tid);
    render();
    pthread_mutex_unlock(&mutex);
    pthread_join(waiter, NULL);
}

static void *bear_name(void *name)
{
    prctl(PR_SET_NAME, name);
    profd_zone_begin(name, name, 0);
    render();
    profd_zone_end();
    return NULL;
}

static void hostile(void)
{
    static char names[][16] = {"\033[2J\"\\;\n", "</script><b>", "GeckoMain", "cut \xe6\x97"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        pthread_join(start_thread(bear_name, names[i]), NULL);
}

/* Each has a message of its own. The pauses let a daemon on a busy machine keep up. */
static void flood(void)
{
    for (int i = 0; i < 10000000; i++) {
        PROFD_ZONE("tiny");
        PROFD_ZONE_MESSAGE("item %d", i);
        if (i % 1000 == 0)
            usleep(1000);
    }
}

static void distinct(void)
{
    char name[32];

    for (int i = 0; i < 1500000; i++) {
        snprintf(name, sizeof name, "request %d", i);
        profd_zone_begin(name, NULL, 0);
        profd_zone_end();
        if (i % 500 == 0)
            usleep(1000);
    }
}

int main(int count, char **arguments)
{
    static const struct mode modes[] = {{"phases", phases},     {"contend", contend},
                                        {"hostile", hostile},   {"flood", flood},
                                        {"distinct", distinct}, {0}};
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
