/* The public calls for a program's own locks. */
#include "client/backends/backends.h"
#include "client/trace/waits.h"

static bool records_every_acquire(const struct profd_lock *lock)
{
    return lock->flags & PROFD_LOCK_EVERY_ACQUIRE || trace_settings.every_acquire;
}

void profd_lock_wait(struct profd_lock *lock)
{
    if (!lock)
        return;
    uint32_t holder = __atomic_load_n(&lock->holder, __ATOMIC_RELAXED);
    trace_wait_begin(TRACE_WAIT_BY_CALLER(lock, holder), lock->name);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_WAIT));
}

__attribute__((noinline)) static void acquired_slowly(struct profd_lock *lock)
{
    struct trace_thread *thread = trace_gate() & TRACE_GATE_RECORDING ? trace_thread_get() : NULL;

    __atomic_store_n(&lock->holder, thread ? thread->tid : 0, __ATOMIC_RELAXED);
    if (thread && thread->awaited_lock == (uintptr_t)lock)
        trace_wait_end(lock, TRACE_WAIT_OVER);
    else if (records_every_acquire(lock))
        trace_acquire(lock, lock->name);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_ACQUIRED));
}

void profd_lock_acquired(struct profd_lock *lock)
{
    struct trace_thread *thread = trace_thread_known();

    if (!lock)
        return;
    if (thread && !thread->awaited_lock && !records_every_acquire(lock) && !BACKENDS_ON)
        __atomic_store_n(&lock->holder, thread->tid, __ATOMIC_RELAXED);
    else
        acquired_slowly(lock);
}

void profd_lock_gave_up(struct profd_lock *lock)
{
    if (!lock)
        return;
    trace_wait_end(lock, TRACE_WAIT_OVER);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_GAVE_UP));
}

void profd_lock_released(struct profd_lock *lock)
{
    if (!lock)
        return;
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELAXED);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_RELEASED));
}

void profd_lock_destroyed(struct profd_lock *lock)
{
    if (lock)
        BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_DESTROYED));
}
