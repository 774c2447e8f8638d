/* What can be read of a CRuby from another thread or process. */
#include "client/scripts/ruby/outside.h"

#include "client/scripts/memory.h"
#include "client/scripts/symbols.h"
#include "schema/cpu.h"

/* Offsets in Ruby 3.1 on x86-64. Later versions have a scheduler in place of this lock. */
enum {
    RACTOR_LOCK = 336,
    LOCK_OWNER = 0,
    LOCK_WAITERS = 48,
    LOCK_BYTES = 184,
    THREAD_TID = 88,
    WAITER_BYTES = 64, /* a list's node, and the condition on which that thread sleeps */
    WAITERS_MAX = 256,
};

bool ruby_find_outside(struct ruby *ruby, pid_t tid)
{
    static const char *const names[] = {"ruby_api_version", "ruby_single_main_ractor"};
    uint64_t addresses[2];

    if (!script_symbols_find(tid, "ruby", names, 2, addresses) ||
        !script_read(tid, addresses[0], ruby->version, sizeof ruby->version))
        return false;
    if (CPU_KNOWS_RUBY_LOCK && ruby->version[0] == 3 && ruby->version[1] == 1)
        ruby->ractor_variable = addresses[1];
    return true;
}

uint64_t ruby_awaited_lock(const struct ruby *ruby, pid_t tid, uint64_t futex, pid_t *holder)
{
    uint64_t ractor = ruby->ractor_variable ? script_read_word(tid, ruby->ractor_variable) : 0;
    uint64_t lock = ractor + RACTOR_LOCK, waiter = lock + LOCK_WAITERS;
    bool waits = futex - lock < LOCK_BYTES;

    if (!ractor)
        return 0;
    for (int steps = 0; !waits && steps < WAITERS_MAX; steps++) {
        waiter = script_read_word(tid, waiter);
        if (!waiter || waiter == lock + LOCK_WAITERS)
            break;
        waits = futex - waiter < WAITER_BYTES;
    }
    if (!waits)
        return 0;
    *holder = (pid_t)script_read_word(tid, script_read_word(tid, lock + LOCK_OWNER) + THREAD_TID);
    return lock;
}
