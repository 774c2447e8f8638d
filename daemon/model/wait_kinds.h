/* The kinds of thing that a thread can wait for, and which one the facts of a sleep point to. */
#ifndef PROFD_MODEL_WAIT_KINDS_H
#define PROFD_MODEL_WAIT_KINDS_H

#include "daemon/store/reader.h"

#define WAIT_KINDS(X)                                                                              \
    X(UNKNOWN, "unknown")                                                                          \
    X(LOCK, "lock")                                                                                \
    X(FILE_LOCK, "file lock")                                                                      \
    X(CONDITION, "condition")                                                                      \
    X(FUTEX, "futex")                                                                              \
    X(JOIN, "join")                                                                                \
    X(CHILD, "child")                                                                              \
    X(PIPE, "pipe")                                                                                \
    X(SOCKET, "socket")                                                                            \
    X(FILE, "file")                                                                                \
    X(POLL, "poll")                                                                                \
    X(TIMER, "timer")                                                                              \
    X(SIGNAL, "signal")                                                                            \
    X(DISK, "disk")                                                                                \
    X(STOPPED, "stopped")                                                                          \
    X(OTHER, "other call")

enum wait_kind {
#define X(name, words) WAIT_##name,
    WAIT_KINDS(X)
#undef X
    WAIT_KIND_COUNT
};

const char *wait_kind_name(enum wait_kind kind);

/* Whether such a wait is Lock, and not Idle. */
static inline bool wait_kind_is_lock(enum wait_kind kind)
{
    return kind == WAIT_LOCK || kind == WAIT_FILE_LOCK;
}

/* What STORE_SLEEP_CALLERS says: a lock, a condition, a join, or WAIT_UNKNOWN. */
enum wait_kind wait_kind_by_callers(const char *callers);

/* `by_callers` is the answer above, and `what` is the text of STORE_SLEEP_WHAT. */
enum wait_kind wait_kind_of(const struct store_event *sleep, enum wait_kind by_callers,
                            const char *what);

#endif
