/* Hosts whose stacks have no room for a signal frame. Each stack has a guard page below it. */
#include <alloca.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "harm.h"

enum {
    HANDLER_LOCALS = 3072
};

static const size_t sizes[] = {512, 1536, 2560, 3584, 4608, 8192};

static stack_t guarded_stack(size_t size)
{
    size_t page = (size_t)getpagesize();
    char *memory =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    WORK_CHECK(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
    return (stack_t){.ss_sp = memory + page, .ss_size = size};
}

static void work_a_share(void)
{
    host_work(HARM_WORK_MS / HARM_COUNT(sizes));
}

static void run_coroutine(size_t size)
{
    ucontext_t coroutine, caller;

    getcontext(&coroutine);
    coroutine.uc_stack = guarded_stack(size);
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work_a_share, 0);
    WORK_CHECK(swapcontext(&caller, &coroutine) == 0);
}

static void *run_coroutine_in_thread(void *size)
{
    run_coroutine(*(const size_t *)size);
    return NULL;
}

/* Every other one is on a new thread. */
static void coroutines(char **arguments)
{
    (void)arguments;
    for (size_t i = 0; i < HARM_COUNT(sizes); i += 2) {
        run_coroutine(sizes[i]);
        pthread_join(work_thread(run_coroutine_in_thread, &sizes[i + 1]), NULL);
    }
    harm_say_unharmed();
}

static void assert_alternate_stack(const stack_t *expected)
{
    stack_t found;

    WORK_CHECK(sigaltstack(NULL, &found) == 0);
    WORK_CHECK(found.ss_flags == expected->ss_flags && found.ss_sp == expected->ss_sp &&
               found.ss_size == expected->ss_size);
}

/* They start at 2 KiB, which was MINSIGSTKSZ. The last work is done with none, on a coroutine. */
static void small_alternate_stacks(char **arguments)
{
    const stack_t none = {.ss_flags = SS_DISABLE};

    (void)arguments;
    for (size_t i = 1; i < HARM_COUNT(sizes); i++) {
        stack_t stack = guarded_stack(sizes[i] + 512);
        /* A kernel may refuse one that is too small for its frame. */
        if (sigaltstack(&stack, NULL) == 0)
            assert_alternate_stack(&stack);
        work_a_share();
    }
    WORK_CHECK(sigaltstack(&none, NULL) == 0);
    assert_alternate_stack(&none);
    run_coroutine(sizes[0]);
    harm_say_unharmed();
}

static size_t handler_bytes;

static void work_in_handler(int number)
{
    volatile char *locals = alloca(handler_bytes);

    for (size_t at = handler_bytes; at >= 512; at -= 512)
        locals[at - 1] = (char)number;
    work_a_share();
}

static void handle_on_stack(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    WORK_CHECK(sigaction(number, &action, NULL) == 0);
}

/* Each stack holds the handler's own signal frame and locals, and so many bytes more. */
static void busy_handlers(char **arguments)
{
    (void)arguments;
    handler_bytes = HANDLER_LOCALS;
    handle_on_stack(SIGUSR1, work_in_handler);
    for (size_t i = 0; i < HARM_COUNT(sizes); i++) {
        stack_t stack = guarded_stack(getauxval(AT_MINSIGSTKSZ) + HANDLER_LOCALS + sizes[i]);
        WORK_CHECK(sigaltstack(&stack, NULL) == 0);
        raise(SIGUSR1);
    }
    harm_say_unharmed();
}

/* With no alternate stack of the host's, SA_ONSTACK means the thread's own, which is large. */
static void deep_handler(char **arguments)
{
    (void)arguments;
    handler_bytes = 1 << 20;
    handle_on_stack(SIGUSR1, work_in_handler);
    for (size_t i = 0; i < HARM_COUNT(sizes); i++)
        raise(SIGUSR1);
    harm_say_unharmed();
}

static sigjmp_buf before_overflow;

static void leave_overflow(int number)
{
    siglongjmp(before_overflow, number);
}

static void *overflow_and_recover(void *unused)
{
    stack_t stack = guarded_stack(getauxval(AT_MINSIGSTKSZ) + 2048), old;

    /* Rust's runtime, for one, sets its stack only where there is none. */
    WORK_CHECK(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    if (!sigsetjmp(before_overflow, 1))
        for (;;)
            *(volatile char *)alloca(256) = 0;
    host_work(HARM_WORK_MS);
    return unused;
}

/* Its thread has the least stack that there is, which leaves no room for large thread-locals. */
static void overflows(char **arguments)
{
    pthread_attr_t small;
    pthread_t thread;

    (void)arguments;
    handle_on_stack(SIGSEGV, leave_overflow);
    pthread_attr_init(&small);
    WORK_CHECK(pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0 &&
               pthread_create(&thread, &small, overflow_and_recover, NULL) == 0);
    pthread_join(thread, NULL);
    harm_say_unharmed();
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"coroutines", coroutines},       {"alternate", small_alternate_stacks},
        {"busy_handlers", busy_handlers}, {"deep_handler", deep_handler},
        {"overflows", overflows},         {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
