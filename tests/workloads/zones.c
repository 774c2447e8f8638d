/* Uses the zone API as it is meant to be used. The first argument picks how. */
#include <profd.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/workloads/zones_common.h"

__attribute__((noinline)) static void collect(int round)
{
    PROFD_ZONE_IN("memory", "collect");
    PROFD_ZONE_MESSAGE("round %d of %s", round, "three");
    if (round == 2)
        PROFD_ZONE_COLOR(0xff0000);
    {
        PROFD_ZONE_IF(round == 1, "compact");
        PROFD_ZONE_MESSAGE("compacting");
        burn_ms(20);
    }
    PROFD_COUNTER("heap", 10.5 * (round + 1));
}

static void tour(void)
{
    char name[] = "by name";

    PROFD_ZONE_BEGIN("outer");
    for (int round = 0; round < 3; round++)
        collect(round);
    PROFD_ZONE_END();
    PROFD_INSTANT("milestone");

    uint64_t start_ns = os_now_ns();
    profd_zone_begin(name, "ffi", 0);
    uint64_t begun_ns = os_now_ns();
    name[0] = '!';
    profd_zone_text("plain text");
    usleep(30000);
    uint64_t ending_ns = os_now_ns();
    profd_zone_end();
    printf("{\"least_ms\": %f, \"most_ms\": %f}\n", (double)(ending_ns - begun_ns) / OS_MS,
           (double)(os_now_ns() - start_ns) / OS_MS);
}

static void started(void)
{
    PROFD_INSTANT("too early");
    CHECK(profd_start(NULL) == 0);
    tour();
    profd_stop();
    PROFD_INSTANT("too late");
}

static void crash(void)
{
    PROFD_ZONE("doomed");
    PROFD_ZONE_MESSAGE("last words");
    for (int i = 0; i < 1000; i++) {
        PROFD_ZONE("step");
    }
    raise(SIGKILL);
}

static void held_open(void)
{
    PROFD_ZONE("request");
    PROFD_ZONE_MESSAGE("still going");
    pause_at("open");
}

static void family(void)
{
    PROFD_ZONE("parent");
    for (int i = 0; i < 3; i++) {
        pid_t child = fork();
        if (child == 0) {
            PROFD_ZONE("child");
            return;
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
    execl("/proc/self/exe", "zones", "tour", NULL);
}

static void *brief(void *unused)
{
    PROFD_ZONE("brief");
    return unused;
}

static void short_threads(void)
{
    for (int i = 0; i < 3000; i++)
        pthread_join(start_thread(brief, NULL), NULL);
}

static sem_t left_out;

static void *heartbeat(void *unused)
{
    profd_skip_thread();
    printf("{\"skipped\": %d}\n", gettid());
    sem_post(&left_out);
    for (;;)
        usleep(2000);
    return unused;
}

static void start_heartbeat(void)
{
    sem_init(&left_out, 0, 0);
    start_thread(heartbeat, NULL);
    sem_wait(&left_out);
}

static void skip(void)
{
    start_heartbeat();
    burn_ms(50);
}

static void skip_then_start(void)
{
    start_heartbeat();
    CHECK(profd_start(NULL) == 0);
    burn_ms(50);
    profd_stop();
}

/* Serves two visits by `profd attach`, and says when each has ended. */
static void visited(void)
{
    start_heartbeat();
    for (int visit = 0; visit < 2; visit++) {
        PROFD_ZONE("from before");
        while (!profd_listening())
            usleep(1000);
        for (int i = 0; i < 100; i++) {
            PROFD_ZONE("visited");
        }
        burn_ms(30);
        puts("sent");
        while (profd_listening()) {
            PROFD_ZONE("waiting");
            usleep(1000);
        }
        puts("quiet");
    }
}

static void *burner(void *unused)
{
    burn_ms(30);
    return unused;
}

static void recurse(int depth)
{
    PROFD_ZONE("recursive");
    if (depth)
        recurse(depth - 1);
    else
        usleep(10000);
}

static void counted(void)
{
    const size_t size = 1000 * (size_t)4096;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, size, MADV_NOHUGEPAGE);
    for (int i = 0; i < 2; i++) {
        PROFD_ZONE_COUNTED("burn", PROFD_COUNT_ALL);
        burn_ms(10);
    }
    {
        PROFD_ZONE_COUNTED("touch", PROFD_COUNT_FAULTS);
        memset(pages, 1, size);
    }
    {
        PROFD_ZONE_COUNTED("nap", PROFD_COUNT_SWITCHES | PROFD_COUNT_CPU_TIME);
        for (int i = 0; i < 20; i++)
            usleep(1000);
    }
    {
        PROFD_ZONE_COUNTED("helped", PROFD_COUNT_CPU_TIME | PROFD_COUNT_PROCESS);
        pthread_join(start_thread(burner, NULL), NULL);
    }
    recurse(9);
}

static void triggers(void)
{
    {
        PROFD_ZONE("quick");
    }
    {
        PROFD_ZONE("stall");
        usleep(600000);
    }
    for (int i = 0; i < 10000; i++)
        profd_trigger("queue overflow");
}

/* Spends most of its time inside the hooks, once the daemon has had time to hear of them. */
static void busy(void)
{
    PROFD_INSTANT("first use");
    usleep(300000);
    for (int i = 0; i < 100000; i++) {
        PROFD_ZONE("busy");
        PROFD_ZONE_MESSAGE("%f", i / 7.0);
    }
}

/* The test stops the daemon at the first pause, and lets it go on at the second. */
static void flood(void)
{
    PROFD_ZONE("around");
    pause_at("ready");
    for (int i = 0; i < 200000; i++) {
        PROFD_ZONE("outer");
        PROFD_ZONE("inner");
    }
    pause_at("flooded");
}

int main(int count, char **arguments)
{
    static const struct mode modes[] = {
        {"tour", tour},         {"started", started},
        {"crash", crash},       {"open", held_open},
        {"family", family},     {"short-threads", short_threads},
        {"skip", skip},         {"skip-then-start", skip_then_start},
        {"visited", visited},   {"counted", counted},
        {"flood", flood},       {"busy", busy},
        {"triggers", triggers}, {0},
    };
    return run_mode(modes, count > 1 ? arguments[1] : NULL);
}
