/* Reads who holds a lock of glibc's, or which thread is being joined. */
#include "client/waits/futexes.h"

#include <linux/futex.h>

#include "client/tasks/threads.h"

enum {
    LOCK_PI2 = 13, /* FUTEX_LOCK_PI2, which the headers of kernels before 5.14 lack */
    MUTEX_CONTENDED = 2,
    MUTEX_USERS_MAX = 1 << 14,
    MUTEX_KIND_BITS = 0x3ff,
    RWLOCK_WRITTEN = 3,   /* in `readers`: the writers have their turn, and one has the lock */
    RWLOCK_CONTENDED = 3, /* in either futex */
};

/*
 * The target's C library need not be ours, so these are spelt out. Any futex may look like one of
 * them, so each field is checked, and the owner must be a living thread.
 */
struct glibc_mutex {
    uint32_t word, count, owner, users, kind;
};

struct glibc_rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer;
};

static const struct thread *thread_known_as(const struct tasks *tasks, const struct thread *sleeper,
                                            uint32_t inner_tid, bool is_shared)
{
    const struct process *process = sleeper->process;

    return is_shared && process->inner_pid == process->pid
               ? threads_find(tasks, (pid_t)inner_tid)
               : threads_find_inner(tasks, process, (pid_t)inner_tid);
}

/* 0 if it is none, or has no owner just now. */
static uint32_t mutex_owner(pid_t tid, uint64_t address)
{
    struct glibc_mutex mutex;

    if (os_read_memory(tid, address, &mutex, sizeof mutex) != sizeof mutex || !mutex.word ||
        !mutex.users || mutex.users > MUTEX_USERS_MAX || mutex.kind & ~(uint32_t)MUTEX_KIND_BITS)
        return 0;
    return mutex.owner;
}

static uint32_t rwlock_writer(pid_t tid, uint64_t address)
{
    struct glibc_rwlock lock;

    if (os_read_memory(tid, address, &lock, sizeof lock) != sizeof lock ||
        (lock.readers & RWLOCK_WRITTEN) != RWLOCK_WRITTEN || !(lock.phase_futex & 1) ||
        lock.padding[0] || lock.padding[1])
        return 0;
    return lock.writer;
}

/* Mostly a thread that is found to hold the lock has just woken with it. */
static bool may_be_own_holder(const struct thread *thread)
{
    const struct wait *wait = &thread->wait;
    return wait->knows_state && (!wait->found.peer_tid || wait->found.peer_tid == thread->tid);
}

void futexes_inspect(const struct tasks *tasks, const struct thread *thread,
                     struct wait_finding *found)
{
    const uint64_t *arguments = thread->wait.call.arguments;
    uint32_t operation = (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK;
    uint32_t expected = (uint32_t)arguments[2];
    bool is_shared = !(arguments[1] & FUTEX_PRIVATE_FLAG);
    uint64_t address = arguments[0];
    enum wire_object object = WIRE_OBJECT_MUTEX;
    const struct thread *peer = NULL;

    /* A robust mutex has its owner in the word, below a bit that says that others wait. */
    if (operation == FUTEX_LOCK_PI || operation == LOCK_PI2 || expected == MUTEX_CONTENDED ||
        (is_shared && expected & FUTEX_WAITERS)) {
        peer = thread_known_as(tasks, thread, mutex_owner(thread->tid, address), is_shared);
        found->may_change = true;
    } else if (operation == FUTEX_WAIT_BITSET && expected == RWLOCK_CONTENDED) {
        /* Readers sleep on one of its futexes, and writers on the other. */
        address = address / 8 * 8 - offsetof(struct glibc_rwlock, phase_futex);
        peer = thread_known_as(tasks, thread, rwlock_writer(thread->tid, address), is_shared);
        found->may_change = true;
    }
    if (!peer && is_shared && !found->object && expected != (uint32_t)thread->inner_tid) {
        peer = thread_known_as(tasks, thread, expected, false);
        object = WIRE_OBJECT_THREAD;
        address = arguments[0];
    }
    if (peer == thread && !may_be_own_holder(thread))
        peer = NULL;
    if (peer) {
        found->object = object;
        found->may_change = object == WIRE_OBJECT_MUTEX;
    }
    if (peer || !found->address)
        found->address = peer ? address : arguments[0];
    found->peer_pid = peer ? peer->process->pid : 0;
    found->peer_tid = peer ? peer->tid : 0;
    found->needs_peer = peer && !arguments[3];
}
