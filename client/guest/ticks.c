/* The timers on the threads' CPU clocks, and what becomes of their ticks. */
#include "client/guest/ticks.h"

#include <sys/uio.h>

#include "client/guest/events.h"
#include "client/guest/tick_signal.h"
#include "client/os/arithmetic.h"
#include "client/os/futex.h"
#include "client/os/vdso.h"
#include "client/scripts/host.h"

#define FINE_PERIOD_NS (OS_MS / 100)
/* In a timer's value, above the address of its thread's entry. */
#define MARK (0x7d1cull << 48)
#define ADDRESS_BITS ((1ull << 48) - 1)

enum {
    WRITER_WAITS_MAX = 50
};

static struct guest_ring *current;
static uint32_t writers;

uint64_t guest_ticks_period_ns(uint64_t interval_ns, uint64_t tick_ns)
{
    return interval_ns <= tick_ns ? FINE_PERIOD_NS : interval_ns;
}

struct guest_ring *guest_ticks_hold_ring(void)
{
    __atomic_fetch_add(&writers, 1, __ATOMIC_SEQ_CST);
    struct guest_ring *ring = __atomic_load_n(&current, __ATOMIC_SEQ_CST);
    if (!ring)
        guest_ticks_release_ring();
    return ring;
}

void guest_ticks_release_ring(void)
{
    __atomic_fetch_sub(&writers, 1, __ATOMIC_RELEASE);
}

struct guest_ring *guest_ticks_set_ring(struct guest_ring *ring)
{
    struct guest_ring *old = __atomic_exchange_n(&current, ring, __ATOMIC_SEQ_CST);

    for (int waits = 0; old && waits < WRITER_WAITS_MAX; waits++) {
        uint32_t seen = __atomic_load_n(&writers, __ATOMIC_SEQ_CST);
        if (!seen)
            return old;
        os_futex_wait(&writers, seen, OS_MS);
    }
    return NULL;
}

bool guest_ticks_may_write(void)
{
    return __atomic_load_n(&current, __ATOMIC_SEQ_CST) ||
           __atomic_load_n(&writers, __ATOMIC_SEQ_CST);
}

struct guest_ring *guest_ticks_after_fork(void)
{
    writers = 0;
    return guest_ticks_set_ring(NULL);
}

void guest_ticks_arm(struct guest_thread *thread, int signal_number)
{
    struct {
        uint64_t value;
        int number, notify, tid, padding[11];
    } event = {MARK | (uintptr_t)thread, signal_number, SIGEV_THREAD_ID, thread->tid, {0}};

    if (thread->timer >= 0 || thread->blocks_ticks || !signal_number || !current ||
        OS_SYSCALL(SYS_timer_create, os_thread_clock(thread->tid), &event, &thread->timer) < 0)
        return;
    struct timespec period = os_timespec(current->period_ns);
    struct itimerspec times = {period, period};
    OS_SYSCALL(SYS_timer_settime, thread->timer, 0, &times, NULL);
    if (current->event_period_ns && scripts_host_has_runtime() && !thread->is_adopted &&
        signal_number == guest_signal_unshared())
        guest_events_arm(thread, signal_number, current->event_period_ns);
}

void guest_ticks_disarm(struct guest_thread *thread)
{
    if (thread->timer >= 0)
        OS_SYSCALL(SYS_timer_delete, thread->timer);
    thread->timer = -1;
    guest_events_disarm(thread);
}

/* Of a stack that the host made for itself, only the page in use is sure to be there. */
static uint64_t readable_bytes(const struct guest_thread *thread, uintptr_t sp)
{
    if (sp >= thread->stack.low && sp < thread->stack.high)
        return thread->stack.high - sp;
    return -sp % CPU_PAGE_MIN;
}

/* An adopted thread's stack ends nobody knows where, so the kernel has to copy it. */
static uint32_t copy_by_kernel(pid_t tid, void *to, uintptr_t sp, size_t size)
{
    struct iovec here = {to, size}, there = {(void *)sp, size};
    long copied = OS_SYSCALL(SYS_process_vm_readv, tid, &here, 1, &there, 1, 0);
    return copied > 0 ? (uint32_t)copied : 0;
}

static void stamp(const struct guest_ring *ring, struct guest_record *record, bool is_from_timer)
{
    bool may_ask = !is_from_timer && !__atomic_load_n(&ring->is_filtered, __ATOMIC_RELAXED);
    uint64_t exact_ns = may_ask ? os_kernel_clock_ns(CLOCK_MONOTONIC) : 0;

    record->is_coarse = !exact_ns;
    record->time_ns = exact_ns ?: os_vdso_coarse_ns();
}

static void write_tick(struct guest_ring *ring, const struct guest_thread *thread,
                       const struct guest_tick *head, uintptr_t sp,
                       const struct script_stack *script)
{
    size_t script_bytes = script_stack_bytes(script);
    uint64_t size = least(__atomic_load_n(&ring->stack_bytes, __ATOMIC_RELAXED),
                          WIRE_SAMPLE_STACK_MAX - script_bytes);

    if (!thread->is_adopted)
        size = least(size, readable_bytes(thread, sp));
    struct guest_tick *tick =
        guest_ring_claim(ring, GUEST_TICK, sizeof *tick + script_bytes + size);
    if (!tick)
        return;
    uint8_t *stack = (uint8_t *)(tick + 1) + script_bytes;
    tick->record.time_ns = head->record.time_ns;
    tick->record.is_coarse = head->record.is_coarse;
    tick->record.tid = (uint32_t)thread->tid;
    cpu_copy(&tick->periods, &head->periods, sizeof *tick - offsetof(struct guest_tick, periods));
    cpu_copy(tick + 1, script, script_bytes);
    if (thread->is_adopted)
        size = copy_by_kernel(thread->tid, stack, sp, size);
    else
        cpu_copy(stack, (const void *)sp, size);
    tick->script_bytes = (uint32_t)script_bytes;
    tick->stack_bytes = (uint32_t)size;
    guest_ring_commit(&tick->record);
}

/* Where a thread has an event, that samples its user code, and the timer the rest. */
static void take_tick(struct guest_ring *ring, struct guest_thread *thread, const siginfo_t *info,
                      const ucontext_t *context)
{
    uintptr_t sp = cpu_stack_pointer(context);
    struct guest_tick head;

    head.place = cpu_registers_from_signal(context, head.registers);
    if (info->si_code == SI_TIMER) {
        head.periods = 1 + (uint32_t)info->si_overrun;
        if (head.place == CPU_IN_USER_CODE && guest_events_take_over(thread, head.periods))
            return;
    } else if (head.place == CPU_IN_USER_CODE) {
        head.periods =
            guest_events_periods(thread, (uint32_t)(ring->event_period_ns / ring->period_ns));
    } else {
        return;
    }
    stamp(ring, &head.record, info->si_code == SI_TIMER);
    const struct script_stack *script = scripts_host_take(ring, thread, sp);
    write_tick(ring, thread, &head, sp, script);
    scripts_host_release(script);
}

bool guest_ticks_take(const siginfo_t *info, const ucontext_t *context)
{
    uintptr_t value = (uintptr_t)info->si_value.sival_ptr;
    struct guest_thread *thread = info->si_code == SI_TIMER && (value & ~ADDRESS_BITS) == MARK
                                      ? (struct guest_thread *)(value & ADDRESS_BITS)
                                      : guest_events_sender(info);

    if (!thread)
        return false;
    struct guest_ring *ring = guest_ticks_hold_ring();
    if (!ring)
        return true;
    if (!__atomic_load_n(&ring->is_closed, __ATOMIC_RELAXED))
        take_tick(ring, thread, info, context);
    guest_ticks_release_ring();
    return true;
}
