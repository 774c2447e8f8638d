/* Starts and stops the ticks of a whole process. */
#include "client/guest/guest.h"

#include "client/guest/faults.h"
#include "client/guest/lock.h"
#include "client/guest/signal_stack.h"
#include "client/guest/tick_signal.h"
#include "client/guest/ticks.h"
#include "client/os/vdso.h"
#include "client/scripts/host.h"

static bool is_wrapping, has_lock;
static struct guest_ring *started_ring;

void guest_begin(void)
{
    if (!has_lock)
        guest_lock_reset();
    has_lock = true;
}

void guest_begin_wrapping(void)
{
    guest_begin();
    is_wrapping = true;
}

bool guest_is_wrapping(void)
{
    return is_wrapping;
}

void guest_arm(struct guest_thread *thread)
{
    /* One that hides another signal has the present one blocked, until it next sets its mask. */
    if (!thread->hidden_signal || thread->hidden_signal == guest_signal_unshared())
        guest_ticks_arm(thread, guest_signal_number());
}

void guest_review_mask(uint64_t *mask)
{
    struct guest_thread *self = guest_self;
    int number = guest_signal_unshared();

    if (!self)
        return;
    if (self->hidden_signal)
        *mask |= OS_SIGNAL_BIT(self->hidden_signal);
    self->hidden_signal = 0;
    if (number && *mask & OS_SIGNAL_BIT(number) && guest_signal_is_blanket(*mask)) {
        *mask &= ~OS_SIGNAL_BIT(number);
        self->hidden_signal = number;
    }
    guest_arm(self);
}

void guest_suspend(void)
{
    for (struct guest_thread *thread = NULL; (thread = guest_threads_next(thread));)
        guest_ticks_disarm(thread);
    guest_signal_release();
}

void guest_resume(void)
{
    if (!started_ring || __atomic_load_n(&started_ring->is_closed, __ATOMIC_RELAXED))
        return;
    /* Without the wrappers, a host that restored a handler that it had saved would call itself. */
    bool has_signal = guest_signal_claim(is_wrapping);
    __atomic_store_n(&started_ring->absence, has_signal ? GUEST_PRESENT : GUEST_LEFT_FOR_SIGNALS,
                     __ATOMIC_RELAXED);
    for (struct guest_thread *thread = NULL; (thread = guest_threads_next(thread));)
        guest_arm(thread);
}

bool guest_start(struct guest_ring *ring)
{
    uint64_t mask;

    guest_begin();
    if (!os_vdso_find_clock() || !guest_lock(&mask))
        return false;
    /* The sampler's thread, which has all of them blocked, singles none out. */
    if (!guest_signal_is_blanket(mask))
        guest_signal_note_use(mask, 0);
    guest_ticks_set_ring(started_ring = ring);
    guest_resume();
    guest_review_mask(&mask);
    bool has_signal = guest_signal_number();
    guest_unlock(mask);
    return has_signal;
}

static struct guest_ring *stop(uint64_t *mask)
{
    guest_suspend();
    guest_review_mask(mask);
    started_ring = NULL;
    return guest_ticks_set_ring(NULL);
}

struct guest_ring *guest_stop(void)
{
    uint64_t mask;

    if (!guest_lock(&mask))
        return NULL;
    struct guest_ring *ring = stop(&mask);
    guest_unlock(mask);
    return ring;
}

struct guest_ring *guest_leave(enum guest_absence reason)
{
    struct guest_ring *ring = NULL;
    uint64_t mask;

    if (guest_lock(&mask)) {
        if (started_ring)
            __atomic_store_n(&started_ring->absence, reason, __ATOMIC_RELAXED);
        ring = stop(&mask);
        if (guest_self)
            guest_signal_stack_end(guest_self);
        guest_forbid_calls();
        guest_unlock(mask);
    }
    return ring;
}

struct guest_ring *guest_after_fork(void)
{
    struct guest_ring *ring = guest_ticks_after_fork();

    started_ring = NULL;
    scripts_host_after_fork();
    if (!has_lock || !guest_may_call())
        return ring;
    guest_lock_reset();
    guest_faults_after_fork();
    for (struct guest_thread *thread = NULL; (thread = guest_threads_next(thread));) {
        thread->timer = -1;
        thread->event.page = NULL;
        thread->tid = thread == guest_self ? (pid_t)OS_SYSCALL(SYS_gettid) : 0;
    }
    guest_signal_release();
    return ring;
}

void guest_check_signal(void)
{
    uint64_t mask;

    if (guest_signal_is_intact() || !guest_lock(&mask))
        return;
    guest_suspend();
    guest_resume();
    guest_unlock(mask);
}

void guest_note_unload(void)
{
    struct guest_ring *ring = guest_ticks_hold_ring();

    if (!ring)
        return;
    struct guest_record *record = guest_ring_claim(ring, GUEST_UNLOAD, sizeof *record);
    if (record)
        guest_ring_commit(record);
    guest_ticks_release_ring();
}
