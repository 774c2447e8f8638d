/* Tells a thread that waits for a lock from one that merely waits. */
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "daemon/ingest/state.h"

enum {
    FRAMES_LOOKED_AT = 6,
    CONTENDED_MUTEX_WORD = 2,
};

/* Parts of function names, mangled or not. Locks and condition waits use the same system call. */
static const struct {
    const char *part;
    enum wire_state state;
} telltales[] = {
    {"pthread_cond_", WIRE_STATE_IDLE},
    {"cnd_", WIRE_STATE_IDLE},
    {"sem_", WIRE_STATE_IDLE},
    {"_join", WIRE_STATE_IDLE},
    {"pthread_barrier_", WIRE_STATE_IDLE},
    {"Condvar", WIRE_STATE_IDLE},
    {"CondVar", WIRE_STATE_IDLE},
    {"runtime.note", WIRE_STATE_IDLE},
    {"lll_lock_wait", WIRE_STATE_LOCK},
    {"pthread_mutex_", WIRE_STATE_LOCK},
    {"pthread_rwlock_", WIRE_STATE_LOCK},
    {"mtx_lock", WIRE_STATE_LOCK},
    {"mtx_timedlock", WIRE_STATE_LOCK},
    {"lock_contended", WIRE_STATE_LOCK},
    {"read_contended", WIRE_STATE_LOCK},
    {"write_contended", WIRE_STATE_LOCK},
    {"RawMutex", WIRE_STATE_LOCK},
    {"RawRwLock", WIRE_STATE_LOCK},
    {"runtime.lock", WIRE_STATE_LOCK},
    {"LockSlow", WIRE_STATE_LOCK},
};

static enum wire_state classify_futex(const struct wire_stack *sleeper,
                                      const struct unwind_result *unwound)
{
    uint32_t operation = (uint32_t)sleeper->arguments[1] & (uint32_t)FUTEX_CMD_MASK;

    for (size_t i = 0; i < unwound->count && i < FRAMES_LOOKED_AT; i++) {
        const struct space_mapping *mapping = unwound->frames[i].mapping;
        if (!mapping || !mapping->binary)
            break;
        const char *name =
            binary_symbol_at(mapping->binary, unwound->frames[i].address - mapping->bias);
        for (size_t t = 0; name && t < COUNT_OF(telltales); t++)
            if (strstr(name, telltales[t].part))
                return telltales[t].state;
    }
    /* With no names to go by, only the classic mutex protocol and the kernel's own locks count. */
    bool locks =
        operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2 ||
        (operation == FUTEX_WAIT && (uint32_t)sleeper->arguments[2] == CONTENDED_MUTEX_WORD);
    return locks ? WIRE_STATE_LOCK : WIRE_STATE_IDLE;
}

enum wire_state ingest_waits_classify(const struct wire_stack *sleeper,
                                      const struct unwind_result *unwound)
{
    uint32_t command = (uint32_t)sleeper->arguments[1];

    switch (sleeper->syscall) {
    case SYS_futex:
        return classify_futex(sleeper, unwound);
    case SYS_flock:
        return WIRE_STATE_LOCK;
    case SYS_fcntl:
        return command == F_SETLKW || command == F_OFD_SETLKW ? WIRE_STATE_LOCK : WIRE_STATE_IDLE;
    default:
        return WIRE_STATE_IDLE;
    }
}
