/* Gives each thread an alternate stack for its ticks. */
#include "client/guest/signal_stack.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "client/guest/tick_signal.h"
#include "client/os/arithmetic.h"
#include "client/os/memory.h"

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif

enum {
    USUAL_BYTES = 128 << 10,
    LARGE_BYTES = 8 << 20,
    /* For kernels that do not say: a frame with AVX-512 registers. */
    FRAME_BYTES_LEAST = 3584,
    HANDLER_BYTES = 2048,
    SIGNALS = 64,
};

/* The host has a handler for an alternate stack, which on a thread with none now lands on ours. */
static bool lodges_handlers;
/* The host has an alternate stack that may not hold a tick on top of one of its own handlers. */
static bool has_tight_stack;
static uint64_t added_masks[SIGNALS + 1];

static stack_t as_stack(const struct guest_stack *stack)
{
    return (stack_t){.ss_sp = (void *)stack->low, .ss_size = stack->high - stack->low};
}

/* A lodger expects the room of the thread's own stack. Untouched pages cost nothing. */
static size_t wanted_bytes(const struct guest_thread *thread)
{
    struct rlimit space = {0};

    if (lodges_handlers)
        OS_SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space);
    size_t bytes = space.rlim_cur == RLIM_INFINITY ? thread->stack.high - thread->stack.low : 0;
    return most(least(bytes, LARGE_BYTES) / USUAL_BYTES, 1) * USUAL_BYTES;
}

static struct guest_stack map_stack(size_t bytes)
{
    size_t guard = getauxval(AT_PAGESZ);
    char *memory = os_map(guard + bytes, -1);

    if (!memory)
        return (struct guest_stack){0};
    OS_SYSCALL(SYS_mprotect, memory, guard, PROT_NONE);
    return (struct guest_stack){(uintptr_t)memory + guard, (uintptr_t)memory + guard + bytes};
}

/* One that is outgrown stays mapped: Go adopts the stack that it finds, and remembers where. */
static bool install_ours(struct guest_thread *thread)
{
    size_t bytes = wanted_bytes(thread);

    if (thread->signal_stack.high - thread->signal_stack.low < bytes) {
        struct guest_stack larger = map_stack(bytes);
        if (larger.low)
            thread->signal_stack = larger;
    }
    stack_t ours = as_stack(&thread->signal_stack);
    return ours.ss_sp && OS_SYSCALL(SYS_sigaltstack, &ours, NULL) == 0;
}

static stack_t stack_in_use(void)
{
    stack_t stack = {0};
    OS_SYSCALL(SYS_sigaltstack, NULL, &stack);
    return stack;
}

static bool is_ours(const struct guest_thread *thread, const stack_t *stack)
{
    return stack->ss_sp && stack->ss_sp == (void *)thread->signal_stack.low;
}

static void keep_ticks_out(int number)
{
    struct os_action action = os_swap_action(number, NULL);

    if (!os_action_handles(&action) || !(action.flags & SA_ONSTACK) ||
        !(GUEST_CANDIDATES & ~action.mask))
        return;
    added_masks[number] = GUEST_CANDIDATES & ~action.mask;
    action.mask |= GUEST_CANDIDATES;
    os_swap_action(number, &action);
}

/* Leaves the host's in place if a tick fits on it. */
static bool settle(struct guest_thread *thread, const stack_t *hosts)
{
    size_t tick_bytes = most(getauxval(AT_MINSIGSTKSZ), FRAME_BYTES_LEAST) + HANDLER_BYTES;

    thread->hosts_signal_stack = *hosts;
    if (hosts->ss_size < tick_bytes)
        return install_ours(thread);
    if (hosts->ss_size < USUAL_BYTES && !has_tight_stack) {
        has_tight_stack = true;
        for (int number = 1; number <= SIGNALS; number++)
            keep_ticks_out(number);
    }
    return true;
}

bool guest_signal_stack_begin(struct guest_thread *thread)
{
    stack_t hosts = stack_in_use();
    return settle(thread, &hosts);
}

void guest_signal_stack_end(const struct guest_thread *thread)
{
    stack_t stack = stack_in_use();

    if (is_ours(thread, &stack))
        OS_SYSCALL(SYS_sigaltstack, &thread->hosts_signal_stack, NULL);
}

int guest_signal_stack_swap(struct guest_thread *thread, const stack_t *wanted, stack_t *old)
{
    int status = (int)OS_SYSCALL(SYS_sigaltstack, wanted, old);

    if (status == 0 && old && is_ours(thread, old))
        *old = thread->hosts_signal_stack;
    if (status == 0 && wanted)
        guest_signal_stack_begin(thread);
    return status;
}

void guest_signal_stack_note_action(struct guest_thread *thread, int number, bool is_on_stack)
{
    added_masks[number] = 0;
    if (is_on_stack && has_tight_stack)
        keep_ticks_out(number);
    if (!is_on_stack || lodges_handlers)
        return;
    lodges_handlers = true;
    stack_t stack = stack_in_use();
    if (thread && is_ours(thread, &stack) && !(stack.ss_flags & SS_ONSTACK))
        install_ours(thread);
}

uint64_t guest_signal_stack_added_mask(int number)
{
    return added_masks[number];
}
