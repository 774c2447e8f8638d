/* The ring that this process shares with the daemon. Async-signal-safe, and it keeps errno. */
#ifndef PROFD_HEAP_SESSION_H
#define PROFD_HEAP_SESSION_H

#include <stddef.h>

#include "schema/heap.h"

/* Once, before the rest. False if there is no memory. */
bool heap_session_prepare(void);

/* An interval of 0 turns sampling off. The next hold acts on it. */
void heap_session_configure(uint32_t interval, enum heap_refusal refusal);
uint32_t heap_session_interval(void);

/* The process has blocks that its next ring will not know of. */
void heap_session_note_missed(void);

/* From now on, no system call is made in this process or in those that it forks. */
void heap_forbid_calls(void);
bool heap_may_call(void);

/* The ring of the present recording, which stays mapped until it is released; or NULL. */
struct heap_header *heap_session_hold(void);
void heap_session_release(struct heap_header *ring); /* takes NULL */

/* Gives the ring up. The next is the smallest, for a host that needs the memory. */
void heap_session_shrink(void);

void heap_session_before_fork(void);
void heap_session_after_fork(void); /* in the child */

/* Room for a record, with all but its address set; or NULL, and the loss is counted. */
void *heap_session_claim(struct heap_header *ring, enum heap_type type, size_t size);
void heap_session_commit(struct heap_record *record);

#endif
