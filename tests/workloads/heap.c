/* Heaps with a known answer. The first argument names one. */
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void
#define MIB ((size_t)1 << 20)

static void *volatile kept;
static void *blocks[300000];
static const char *argument = "1";

static size_t scaled(size_t bytes)
{
    return bytes / strtoul(argument, NULL, 10);
}

STEP leak_small(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 256)
        kept = malloc(256); /* the leak */
}

STEP hold(size_t bytes)
{
    for (size_t i = 0; i < bytes / 65536; i++)
        blocks[i] = malloc(65536); /* the hold */
}

STEP hold_small(size_t count)
{
    for (size_t i = 0; i < count; i++)
        blocks[i] = malloc(16);
}

STEP let_go(void)
{
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        free(blocks[i]);
        blocks[i] = NULL;
    }
}

STEP churn(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 4096)
        free(malloc(4096)); /* the churn */
}

STEP three(void)
{
    leak_small(scaled(200 * MIB));
    hold(scaled(300 * MIB));
    usleep(300000);
    let_go();
    usleep(100000);
    churn(scaled(2048 * MIB));
}

#define CALLER(name, ...)                                                                          \
    STEP by_##name(void)                                                                           \
    {                                                                                              \
        void *block = NULL;                                                                        \
        errno = EDOM;                                                                              \
        __VA_ARGS__;                                                                               \
        int error = errno;                                                                         \
        printf(#name ": %s, errno %d\n", block ? "a block" : "none", error);                       \
        kept = block;                                                                              \
    }

static void *if_aligned(void *block, size_t alignment)
{
    if ((uintptr_t)block % alignment)
        abort();
    return block;
}

static volatile size_t too_much = SIZE_MAX / 2, nothing;

/* NOLINTBEGIN(clang-analyzer-unix.Malloc,bugprone-suspicious-realloc-usage) */
CALLER(malloc, block = malloc(1001))
CALLER(calloc, block = calloc(2, 501))
CALLER(realloc, block = realloc(realloc(NULL, 10), 1003))
CALLER(reallocarray, block = reallocarray(NULL, 4, 251))
CALLER(posix_memalign, (void)!posix_memalign(&block, 256, 1005); if_aligned(block, 256))
CALLER(aligned_alloc, block = if_aligned(aligned_alloc(512, 1024), 512))
CALLER(memalign, block = if_aligned(memalign(128, 1007), 128))
CALLER(valloc, block = if_aligned(valloc(1008), 4096))
CALLER(strdup, block = strdup("123456789"))
CALLER(failed_malloc, block = malloc(too_much))
CALLER(failed_calloc, block = calloc(too_much, 4))
CALLER(failed_realloc, block = realloc(malloc(1010), too_much))
CALLER(emptying_realloc, block = realloc(malloc(1011), nothing))
CALLER(bad_alignment, errno = posix_memalign(&block, 3 + nothing, 1012))
CALLER(free, free(malloc(1013)); free(NULL))
/* NOLINTEND(clang-analyzer-unix.Malloc,bugprone-suspicious-realloc-usage) */

STEP family(void)
{
    void (*const callers[])(void) = {by_malloc,           by_calloc,         by_realloc,
                                     by_reallocarray,     by_posix_memalign, by_aligned_alloc,
                                     by_memalign,         by_valloc,         by_strdup,
                                     by_failed_malloc,    by_failed_calloc,  by_failed_realloc,
                                     by_emptying_realloc, by_bad_alignment,  by_free};

    puts("the family");
    feclearexcept(FE_ALL_EXCEPT);
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++)
        callers[i]();
    printf("floating-point flags: %d\n", fetestexcept(FE_ALL_EXCEPT));
}

__attribute__((constructor)) STEP before_main(void)
{
    kept = malloc(2001);
}

__attribute__((destructor)) STEP after_exit(void)
{
    kept = malloc(2002);
}

STEP plugin(void)
{
    void *library = dlopen(argument, RTLD_LAZY);
    void (*plugin_free)(void *) = library ? dlsym(library, "plugin_free") : NULL;

    if (!plugin_free)
        abort();
    plugin_free(malloc(3001));
    usleep(100000);
}

STEP unloads(void)
{
    void *library = dlopen(argument, RTLD_LAZY);
    int (*plugin_profile)(void) = library ? dlsym(library, "plugin_profile") : NULL;

    if (!plugin_profile || plugin_profile() < 0 || dlclose(library) != 0)
        abort();
    kept = malloc(3001);
    puts("unharmed");
}

/* Each swaps its blocks with the others', so most are freed on another thread. */
static void *trade(void *unused)
{
    for (size_t i = 0; i < 5000; i++)
        free(__atomic_exchange_n(&blocks[i % 64], realloc(malloc(100), 1000), __ATOMIC_ACQ_REL));
    return unused;
}

STEP threads(void)
{
    pthread_t all[4];

    for (size_t i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, trade, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

STEP in_child(void)
{
    kept = malloc(30 * MIB);
    usleep(100000);
}

STEP forks(void)
{
    hold(10 * MIB);
    if (fork() == 0) {
        let_go();
        in_child();
        _exit(0);
    }
    wait(NULL);
}

/* The first process only waits, so that the recording lasts. The second hands its heap on. */
STEP daemonizes(void)
{
    int ends[2];
    char byte;

    if (pipe(ends) < 0)
        abort();
    if (fork() == 0) {
        leak_small(MIB);
        hold(10 * MIB);
        usleep(100000);
        if (fork() == 0) {
            sleep(1);
            let_go();
            usleep(100000);
        }
        _exit(0);
    }
    close(ends[1]);
    wait(NULL);
    (void)!read(ends[0], &byte, 1);
}

STEP execs(void)
{
    hold(10 * MIB);
    usleep(100000);
    execl("/proc/self/exe", "heap", "family", NULL);
}

/* Each of these is over within a millisecond or two. */
STEP then_exits(void)
{
    kept = strdup("123456789");
}

STEP then_is_killed(void)
{
    kept = strdup("123456789");
    raise(SIGKILL);
}

STEP then_execs(void)
{
    kept = strdup("123456789");
    execl("/proc/self/exe", "heap", "then_exits", NULL);
}

STEP then_child_exits(void)
{
    if (fork() == 0) {
        kept = strdup("123456789");
        _exit(0);
    }
    wait(NULL);
}

STEP loads_then_exits(void)
{
    if (!dlopen(argument, RTLD_LAZY))
        abort();
}

STEP touch_heap(size_t bytes)
{
    char *block = kept = malloc(bytes); /* the growth */
    for (size_t at = 0; at < bytes; at += 4096)
        block[at] = 1;
}

STEP touch_mapping(size_t bytes)
{
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < bytes; at += 4096)
        ((volatile char *)pages)[at] = 1;
    usleep(200000);
    munmap(pages, bytes);
}

STEP resident(void)
{
    usleep(200000);
    touch_heap(100 * MIB);
    usleep(200000);
    touch_mapping(200 * MIB);
    usleep(200000);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
STEP replace_block(size_t slot, unsigned depth)
{
    if (depth) {
        replace_block(slot, depth - 1);
        return;
    }
    free(blocks[slot]);
    blocks[slot] = malloc(64);
}

static void *shift(void *count)
{
    static unsigned random;

    for (size_t i = 0; i < *(size_t *)count; i++) {
        random = random * 1664525 + 1013904223;
        replace_block((random >> 8) % 10000, random >> 28);
    }
    return NULL;
}

/* A new thread replaces blocks at random, of which 10,000 stay live. */
STEP work_a_shift(size_t count)
{
    pthread_t thread;

    pthread_create(&thread, NULL, shift, &count);
    pthread_join(thread, NULL);
}

/* Does what each line of its input says, and answers it. */
STEP serve(void)
{
    static const struct {
        char letter;
        void (*step)(size_t bytes);
    } orders[] = {{'l', leak_small}, {'h', hold},       {'s', hold_small},   {'w', work_a_shift},
                  {'c', churn},      {'t', touch_heap}, {'m', touch_mapping}};
    char line[64];

    setlinebuf(stdout);
    puts("ready");
    for (int done = 1; fgets(line, sizeof line, stdin); done++) {
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
            if (*line == orders[i].letter)
                orders[i].step(strtoul(line + 1, NULL, 10) * (strchr("sw", *line) ? 1 : MIB));
        if (*line == 'f')
            let_go();
        printf("done %d\n", done);
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"three", three},
                 {"family", family},
                 {"plugin", plugin},
                 {"threads", threads},
                 {"forks", forks},
                 {"daemonizes", daemonizes},
                 {"execs", execs},
                 {"resident", resident},
                 {"serve", serve},
                 {"unloads", unloads},
                 {"then_exits", then_exits},
                 {"then_is_killed", then_is_killed},
                 {"then_execs", then_execs},
                 {"then_child_exits", then_child_exits},
                 {"loads_then_exits", loads_then_exits}};

    argument = count > 2 ? arguments[2] : argument;
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(arguments[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
