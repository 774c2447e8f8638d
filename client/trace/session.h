/* The memory that this process shares with the daemon for one recording. Async-signal-safe. */
#ifndef PROFD_TRACE_SESSION_H
#define PROFD_TRACE_SESSION_H

#include <stdbool.h>

#include "schema/trace.h"

/* Marks a function that the program calls: the daemon takes it, and all below it, out of stacks. */
#define TRACE_HOOK __attribute__((section("profd_hooks")))

struct trace_session {
    _Atomic(struct trace_header *) header; /* NULL while this entry is free */
    _Atomic uint32_t references;
    uint32_t serial; /* tells its sites from those of every other session */
    uint32_t pid;
    uint32_t ring_count;
    char recording[WIRE_ID_SIZE];
};

/* Zeroed at first, and again in a forked child. */
struct trace_sessions {
    _Atomic uint64_t locked_at_ns;
    struct trace_session *current;
    uint32_t generation; /* of the target that was last acted on */
    uint64_t retry_at_ns;
    _Atomic uint64_t lost;            /* events that had no session to be counted in */
    struct trace_session entries[64]; /* an idle thread keeps an old one mapped */
};

/*
 * A reference to the session for the control block's target, which is handed over first if it is
 * new, and the target's generation. NULL if there is none.
 */
struct trace_session *trace_session_get(struct trace_sessions *sessions, uint32_t *generation);
void trace_session_release(struct trace_session *session); /* takes NULL */

/* Makes a ring ready for writing, and returns its chunks. NULL if there is no such ring. */
uint8_t *trace_session_open_ring(struct trace_session *session, uint32_t index);

#endif
