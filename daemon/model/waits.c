/* Tells a thread that waits for a lock from one that merely waits. */
#include "daemon/model/waits.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>

enum {
    CONTENDED_MUTEX_WORD = 2,
    LOCK_PI2 = 13, /* FUTEX_LOCK_PI2, which the headers of kernels before 5.14 lack */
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

/* What the first telling name says, or WIRE_STATE_COUNT. */
static enum wire_state state_by_names(const char *callers)
{
    for (const char *end; (end = strchr(callers, '\n')); callers = end + 1)
        for (size_t i = 0; i < COUNT_OF(telltales); i++)
            if (memmem(callers, (size_t)(end - callers), telltales[i].part,
                       strlen(telltales[i].part)))
                return telltales[i].state;
    return WIRE_STATE_COUNT;
}

static bool futex_is_lock(struct waits *waits, const struct store_event *sleep)
{
    uint64_t operation = sleep->values[STORE_SLEEP_OPERATION];
    uint32_t callers = sleep->texts[STORE_SLEEP_CALLERS];

    if (!map_get(&waits->by_callers, callers))
        map_put(&waits->by_callers, callers,
                state_by_names(store_tables_text(waits->tables, callers)) + 1);
    uint64_t state = map_get(&waits->by_callers, callers) - 1;
    if (state != WIRE_STATE_COUNT)
        return state == WIRE_STATE_LOCK;
    /* With no names to go by, only the classic mutex protocol and the kernel's own locks count. */
    return operation == FUTEX_LOCK_PI || operation == LOCK_PI2 ||
           (operation == FUTEX_WAIT && sleep->values[STORE_SLEEP_EXPECTED] == CONTENDED_MUTEX_WORD);
}

uint64_t waits_state(struct waits *waits, const struct store_event *slice)
{
    uint64_t call = slice->values[STORE_SLEEP_CALL];
    uint64_t operation = slice->values[STORE_SLEEP_OPERATION];
    bool locks =
        call == STORE_CALL_FLOCK ||
        (call == STORE_CALL_FCNTL && (operation == F_SETLKW || operation == F_OFD_SETLKW)) ||
        (call == STORE_CALL_FUTEX && futex_is_lock(waits, slice));

    return locks ? WIRE_STATE_LOCK : slice->values[STORE_SLICE_STATE];
}

void waits_free(struct waits *waits)
{
    map_free(&waits->by_callers);
}

/* Looks at the slices from `first` on, and returns the first that a later wait may touch. */
static size_t match(struct model_slices *slices, size_t first, struct model_marker *wait)
{
    uint64_t end_ns = wait->start_ns + wait->duration_ns, longest_ns = 0;
    uint32_t stack = 0;
    size_t at = first;

    for (; at < slices->count && slices->items[at].start_ns < end_ns; at++) {
        struct model_slice *slice = &slices->items[at];
        uint64_t shared_ns =
            model_overlap_ns(slice->start_ns, slice->duration_ns, wait->start_ns, end_ns);
        /* A sleep that mostly lies outside the wait is some other sleep. */
        if (!model_state_is_asleep(slice->state) || shared_ns <= slice->duration_ns / 2)
            continue;
        slice->state = WIRE_STATE_LOCK;
        if (shared_ns > longest_ns) {
            longest_ns = shared_ns;
            stack = slice->stack;
        }
    }
    if (!wait->stack)
        wait->stack = stack;
    return at > first ? at - 1 : first;
}

void waits_match(struct model_thread *thread)
{
    size_t first = 0;
    vec_each (marker, &thread->markers)
        if (model_marker_is_wait(marker))
            first = match(&thread->slices, first, marker);
}
