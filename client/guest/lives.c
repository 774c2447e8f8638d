/* Enters the host's threads in the guest's table, and tells the sampler of their lives. */
#include "client/guest/lives.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "client/guest/lock.h"
#include "client/guest/signal_stack.h"
#include "client/guest/ticks.h"
#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/syscall.h"

enum {
    /* The kernel maps nothing this close to the main thread's stack. */
    MAIN_STACK_BYTES_MAX = 128 << 20,
    /* Between a thread's first frame and ours. */
    OUTER_FRAMES_BYTES = 2048,
    /* What the C library keeps at the top of a stack, above the thread's own address. */
    DESCRIPTOR_BYTES_MAX = 8192,
};

OS_THREAD_LOCAL bool guest_creates_own_threads;

static void write_birth(struct guest_ring *ring, pid_t tid, uint64_t time_ns)
{
    struct guest_record *record = guest_ring_claim(ring, GUEST_THREAD_BEGIN, sizeof *record);

    if (!record)
        return;
    record->time_ns = time_ns;
    record->tid = (uint32_t)tid;
    guest_ring_commit(record);
}

void guest_thread_introduce(struct guest_ring *ring)
{
    uint64_t cpu_ns = os_kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);

    ring->introduced_ns = os_kernel_clock_ns(CLOCK_MONOTONIC);
    write_birth(ring, (pid_t)OS_SYSCALL(SYS_gettid), ring->introduced_ns - cpu_ns);
}

struct guest_birth guest_expect_thread(size_t stack_bytes)
{
    return (struct guest_birth){.time_ns = os_kernel_clock_ns(CLOCK_MONOTONIC),
                                .stack_bytes = stack_bytes,
                                .hidden_signal = guest_self ? guest_self->hidden_signal : 0};
}

static void enter(struct guest_stack stack, int hidden_signal, uint64_t *mask)
{
    pid_t tid = (pid_t)OS_SYSCALL(SYS_gettid);
    struct guest_thread *thread = guest_threads_find(tid);

    /* It has been adopted already, or has the id of a thread that ended unannounced. */
    if (thread) {
        guest_ticks_disarm(thread);
        guest_threads_remove(thread);
    }
    if (!(thread = guest_threads_add(tid)))
        return;
    thread->stack = stack;
    thread->hidden_signal = hidden_signal;
    thread->blocks_ticks = !guest_signal_stack_begin(thread);
    guest_self = thread;
    guest_review_mask(mask);
}

void guest_main_thread_begin(void)
{
    uintptr_t high = getauxval(AT_RANDOM);
    struct rlimit limit = {0};
    uint64_t mask;

    if (!guest_lock(&mask))
        return;
    OS_SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    enter((struct guest_stack){high - least(limit.rlim_cur, MAIN_STACK_BYTES_MAX), high}, 0, &mask);
    guest_unlock(mask);
}

void guest_thread_begin(const struct guest_birth *birth)
{
    uintptr_t descriptor = (uintptr_t)pthread_self(), here = (uintptr_t)__builtin_frame_address(0);
    struct guest_stack stack = {descriptor + DESCRIPTOR_BYTES_MAX - birth->stack_bytes,
                                least(descriptor, here + OUTER_FRAMES_BYTES)};
    uint64_t mask;

    if (!guest_lock(&mask))
        return;
    struct guest_ring *ring = guest_ticks_hold_ring();
    if (ring) {
        write_birth(ring, (pid_t)OS_SYSCALL(SYS_gettid), birth->time_ns);
        /* A tick cannot stop its own timer, so this is the first chance since the sampler went. */
        if (__atomic_load_n(&ring->is_closed, __ATOMIC_RELAXED))
            guest_suspend();
        guest_ticks_release_ring();
    }
    enter(here < stack.high ? stack : (struct guest_stack){0}, birth->hidden_signal, &mask);
    guest_unlock(mask);
}

static void write_report(pid_t tid)
{
    struct guest_ring *ring = guest_ticks_hold_ring();
    struct guest_thread_end *end = NULL;
    struct rusage usage;

    if (!ring)
        return;
    if (OS_SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage) == 0)
        end = guest_ring_claim(ring, GUEST_THREAD_END, sizeof *end);
    if (end) {
        OS_SYSCALL(SYS_prctl, PR_GET_NAME, end->name);
        end->sleeps = (uint64_t)usage.ru_nvcsw;
        end->cpu_ns = os_kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        end->record.time_ns = os_kernel_clock_ns(CLOCK_MONOTONIC);
        end->record.tid = (uint32_t)tid;
        guest_ring_commit(&end->record);
    }
    guest_ticks_release_ring();
}

void guest_thread_report(void)
{
    uint64_t mask;

    if (!guest_self || !guest_lock(&mask))
        return;
    write_report(guest_self->tid);
    guest_unlock(mask);
}

void guest_thread_end(void)
{
    struct guest_thread *self = guest_self;
    uint64_t mask;

    if (!self || !guest_lock(&mask))
        return;
    guest_ticks_disarm(self);
    guest_signal_stack_end(self);
    write_report(self->tid);
    guest_threads_remove(self);
    guest_self = NULL;
    guest_unlock(mask);
}

void guest_thread_watch(pid_t tid, bool blocks_ticks)
{
    uint64_t mask;

    if (!guest_lock(&mask))
        return;
    struct guest_thread *thread = guest_threads_find(tid);
    if (!thread && (thread = guest_threads_add(tid)))
        thread->is_adopted = true;
    if (thread) {
        thread->blocks_ticks = blocks_ticks;
        guest_arm(thread);
    }
    /* A tick that waits behind its mask would cut its next ppoll short, or come out of sigwait. */
    if (thread && blocks_ticks && thread->timer >= 0) {
        guest_suspend();
        guest_resume();
    }
    guest_unlock(mask);
}

void guest_thread_forget(pid_t tid)
{
    uint64_t mask;

    if (!guest_lock(&mask))
        return;
    struct guest_thread *thread = guest_threads_find(tid);
    if (thread && thread->is_adopted) {
        guest_ticks_disarm(thread);
        guest_threads_remove(thread);
    }
    guest_unlock(mask);
}
