/* The public calls for a program's own locks. */
#include <pthread.h>

#include "client/backends/backends.h"
#include "client/trace/waits.h"

OS_THREAD_LOCAL uint32_t profd_holder;

static void forget_holder(void)
{
    profd_holder = 0;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_holder);
}

TRACE_HOOK void profd_lock_wait(struct profd_lock *lock)
{
    if (!lock)
        return;
    uint32_t holder = __atomic_load_n(&lock->holder, __ATOMIC_RELAXED);
    trace_wait_begin(TRACE_WAIT_BY_CALLER(lock, holder), lock->name);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_WAIT));
}

TRACE_HOOK void profd_lock_acquired(struct profd_lock *lock)
{
    if (!lock)
        return;
    struct trace_thread *thread = trace_gate() & TRACE_GATE_RECORDING ? trace_thread_get() : NULL;
    uint32_t tid = thread ? thread->tid : 0;

    __atomic_store_n(&lock->holder, tid, __ATOMIC_RELAXED);
    profd_holder = trace_settings.every_acquire || BACKENDS_ON ? 0 : tid;
    if (thread && thread->awaited_lock == (uintptr_t)lock)
        trace_wait_end(lock, TRACE_WAIT_OVER);
    else if (lock->flags & PROFD_LOCK_EVERY_ACQUIRE || trace_settings.every_acquire)
        trace_acquire(lock, lock->name);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_ACQUIRED));
}

TRACE_HOOK void profd_lock_gave_up(struct profd_lock *lock)
{
    if (!lock)
        return;
    trace_wait_end(lock, TRACE_WAIT_OVER);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_GAVE_UP));
}

TRACE_HOOK void profd_lock_released(struct profd_lock *lock)
{
    if (!lock)
        return;
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELAXED);
    BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_RELEASED));
}

TRACE_HOOK void profd_lock_destroyed(struct profd_lock *lock)
{
    if (lock)
        BACKENDS_CALL(backends_lock(lock, BACKEND_LOCK_DESTROYED));
}
