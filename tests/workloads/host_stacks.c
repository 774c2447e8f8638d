/* Hosts with stacks and code that are hard to follow. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/cpu/cpu.h"
#include "work.h"

enum {
    SPARE_STACK_BYTES = 64 << 10
};

FRAME void host_work(int ms)
{
    work_spin(ms);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void descend(long kib, int sleeps)
{
    volatile char ballast[1000];
    ballast[0] = 0;
    if (kib > 0)
        descend(kib - 1, sleeps);
    else if (sleeps)
        work_sleep_ns(1000 * WORK_MS);
    else
        host_work(2000);
    (void)ballast[0];
}

static void deep(char **arguments)
{
    descend(strtol(arguments[0], NULL, 10), arguments[1] != NULL);
}

FRAME void in_handler(int number)
{
    (void)number;
    host_work(300);
}

/* With an argument, the handler runs on an alternate stack. */
FRAME void interrupted(char **arguments)
{
    static char spare[SPARE_STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    sigaction(
        SIGUSR1,
        &(struct sigaction){.sa_handler = in_handler, .sa_flags = *arguments ? SA_ONSTACK : 0},
        NULL);
    raise(SIGUSR1);
}

FRAME void in_coroutine(void)
{
    host_work(300);
}

static void coroutine(char **arguments)
{
    static char spare[SPARE_STACK_BYTES];
    static ucontext_t caller, callee;

    (void)arguments;
    getcontext(&callee);
    callee.uc_stack = (stack_t){.ss_sp = spare, .ss_size = sizeof spare};
    callee.uc_link = &caller;
    makecontext(&callee, in_coroutine, 0);
    swapcontext(&caller, &callee);
}

FRAME void asks_the_time(char **arguments)
{
    (void)arguments;
    while (work_clock_ns(CLOCK_THREAD_CPUTIME_ID) < 300 * WORK_MS)
        for (int i = 0; i < 10000; i++)
            work_clock_ns(CLOCK_MONOTONIC);
}

FRAME void call_plugin(void *plugin)
{
    WORK_CHECK(plugin);
    ((void (*)(int))dlsym(plugin, "plugin_entry"))(200);
}

/* Loads each library in turn, most likely at one address. */
static void plugins(char **arguments)
{
    for (; *arguments; arguments++) {
        void *plugin = dlopen(*arguments, RTLD_NOW);
        call_plugin(plugin);
        dlclose(plugin);
    }
}

/* The test changes the file while it waits. */
static void keeps_plugin(char **arguments)
{
    void *plugin = dlopen(arguments[0], RTLD_NOW);
    work_await_go();
    call_plugin(plugin);
}

FRAME void run_generated(const void *code, int ms)
{
    uint64_t until_ns = work_clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * WORK_MS;
    while (work_clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        ((void (*)(long))code)(0x40000);
}

/* Names one piece of generated code twice, and a second only afterwards. */
static void generates(char **arguments)
{
    static const char loop[] = TEST_COUNTING_CODE;
    uint8_t *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    (void)arguments;
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    WORK_CHECK(map && code != MAP_FAILED);
    work_say(path);
    setlinebuf(map);
    memcpy(code, loop, sizeof loop);
    memcpy(code + 64, loop, sizeof loop);
    __builtin___clear_cache((char *)code, (char *)code + 128);
    fprintf(map, "%lx 20 first tenant\n", (unsigned long)code);
    run_generated(code, 200);
    fprintf(map, "%lx 20 second tenant\n", (unsigned long)code);
    run_generated(code, 400);
    run_generated(code + 64, 200);
    fprintf(map, "%lx 20 named late\n", (unsigned long)code + 64);
    fclose(map);
}

/* Runs with a stack pointer and a frame pointer that lead nowhere. */
FRAME void garbage(char **arguments)
{
    (void)arguments;
    TEST_RUN_ASTRAY();
    host_work(200);
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"deep", deep},           {"handler", interrupted}, {"coroutine", coroutine},
        {"vdso", asks_the_time},  {"plugins", plugins},     {"keeps", keeps_plugin},
        {"generates", generates}, {"garbage", garbage},     {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
