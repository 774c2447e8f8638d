/* Stacks of awkward shapes. It stops at a breakpoint for the test that traces it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "tests/cpu/cpu.h"

#define FRAME __attribute__((noinline))
#define BREAKPOINT() __asm__ volatile(TEST_BREAKPOINT ::: "memory")
/* A call that is followed by something cannot become a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define KEEP(pointer) __asm__ volatile("" ::"r"(pointer) : "memory")

/* Only a table can describe a frame that is both realigned and of variable size. */
#ifndef ALIGNMENT
#define ALIGNMENT 64
#endif

enum {
    SPARE_STACK_BYTES = 64 << 10
};

static volatile size_t room_bytes = 3000;

FRAME void leaf(void)
{
    char local[40];
    KEEP(local);
    BREAKPOINT();
}

FRAME int compare(const void *left, const void *right)
{
    return strcmp(left, right);
}

FRAME void aligned(void)
{
    _Alignas(ALIGNMENT) char local[64];
    char variable[room_bytes];
    struct timespec tick;
    KEEP(local);
    KEEP(variable);
    /* clock_gettime starts again after each tick, so a slow stepper would never get through it. */
    clock_getres(CLOCK_MONOTONIC, &tick);
}

/* Through lazy binding, a callback, the vDSO and a realigned stack, between two breakpoints. */
FRAME void steps(void)
{
    char words[4][16];
    BREAKPOINT();
    for (int i = 0; i < 4; i++)
        snprintf(words[i], sizeof words[i], "%d", 7 - i);
    qsort(words, 4, sizeof *words, compare);
    aligned();
    BREAKPOINT();
}

FRAME void handler(int number)
{
    (void)number;
    leaf();
    NO_TAIL_CALL();
}

FRAME void faulting(void)
{
    __asm__ volatile(TEST_ILLEGAL);
}

FRAME void signalled(int flags)
{
    static char spare[SPARE_STACK_BYTES];
    void (*volatile may_return)(void) = faulting;
    sigaltstack(&(stack_t){.ss_sp = spare, .ss_size = sizeof spare}, NULL);
    sigaction(SIGILL, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    may_return();
    NO_TAIL_CALL();
}

FRAME void *threaded(void *unused)
{
    leaf();
    return unused;
}

FRAME void coroutine(void)
{
    leaf();
    NO_TAIL_CALL();
}

FRAME void switching(void)
{
#ifdef __GLIBC__
    static char spare[SPARE_STACK_BYTES];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = spare, .ss_size = sizeof spare};
    makecontext(&context, coroutine, 0);
    setcontext(&context);
#endif
}

FRAME int deep(int depth) /* NOLINT(misc-no-recursion) */
{
    char local[200];
    KEEP(local);
    if (depth)
        deep(depth - 1);
    else
        leaf();
    NO_TAIL_CALL();
    return depth;
}

/* Leaves frames behind, in what will be the next function's array. */
FRAME void littering(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth)
        littering(depth - 1);
    NO_TAIL_CALL();
}

FRAME void roomy(void)
{
    char variable[room_bytes];
    KEEP(variable);
    BREAKPOINT();
}

FRAME void generated(void)
{
    static const char code[] = TEST_CALLING_CODE;
    void *page =
        mmap(NULL, sizeof code, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    mprotect(page, sizeof code, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))page)(leaf);
    NO_TAIL_CALL();
}

void dispatch(void), scratch_register(void), hollow(void), popped_return(void);

FRAME void in_assembly(int depth) /* NOLINT(misc-no-recursion) */
{
    /* The deeper calls come first, and leave their frames behind. */
    if (depth)
        in_assembly(depth - 1);
    dispatch();
    scratch_register();
    hollow();
    NO_TAIL_CALL();
}

FRAME void assembly_steps(void)
{
    BREAKPOINT();
    in_assembly(40);
    BREAKPOINT();
}

FRAME void spawner(void)
{
    popped_return();
    NO_TAIL_CALL();
}

int main(int count, char **arguments)
{
    const char *shape = count > 1 ? arguments[1] : "";
    void (*volatile indirect)(void) = roomy;
    pthread_t thread;

    if (!strcmp(shape, "steps"))
        steps();
    if (!strcmp(shape, "assembly_steps"))
        assembly_steps();
    if (!strcmp(shape, "popped"))
        spawner();
    if (!strcmp(shape, "signal") || !strcmp(shape, "alternate"))
        signalled(*shape == 'a' ? SA_ONSTACK : 0);
    if (!strcmp(shape, "thread") && !pthread_create(&thread, NULL, threaded, NULL))
        pthread_join(thread, NULL);
    if (!strcmp(shape, "coroutine"))
        switching();
    if (!strcmp(shape, "deep") || !strcmp(shape, "endless"))
        deep(*shape == 'd' ? 100 : 2100);
    if (!strcmp(shape, "generated"))
        generated();
    littering(50);
    if (!strcmp(shape, "alloca"))
        roomy();
    if (!strcmp(shape, "indirect-alloca"))
        indirect();
    return 0;
}
