/* The guest's lock, and whether the guest may still make system calls. */
#include "client/guest/lock.h"

#include "client/guest/ticks.h"
#include "client/os/futex.h"

enum {
    FREE,
    TAKEN,
    AWAITED,
};

static uint32_t word;
static pid_t owning_pid;
static bool calls_are_forbidden;

void guest_lock_reset(void)
{
    word = FREE;
    owning_pid = (pid_t)OS_SYSCALL(SYS_getpid);
}

void guest_forbid_calls(void)
{
    __atomic_store_n(&calls_are_forbidden, true, __ATOMIC_RELAXED);
}

bool guest_may_call(void)
{
    const struct guest_ring *ring = guest_ticks_hold_ring();

    if (ring) {
        if (__atomic_load_n(&ring->is_filtered, __ATOMIC_RELAXED))
            guest_forbid_calls();
        guest_ticks_release_ring();
    }
    return !__atomic_load_n(&calls_are_forbidden, __ATOMIC_RELAXED);
}

bool guest_lock(uint64_t *mask)
{
    if (!owning_pid || !guest_may_call() || OS_SYSCALL(SYS_getpid) != owning_pid)
        return false;
    *mask = os_mask_signals(SIG_SETMASK, UINT64_MAX);
    if (!__atomic_compare_exchange_n(&word, &(uint32_t){FREE}, TAKEN, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        while (__atomic_exchange_n(&word, AWAITED, __ATOMIC_ACQUIRE) != FREE)
            os_futex_wait(&word, AWAITED, OS_SECOND);
    return true;
}

void guest_unlock(uint64_t mask)
{
    if (__atomic_exchange_n(&word, FREE, __ATOMIC_RELEASE) == AWAITED)
        os_futex_wake(&word);
    os_mask_signals(SIG_SETMASK, mask);
}
