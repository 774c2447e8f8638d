/* Turns the records of one thread's ring into records of the log. */
#ifndef PROFD_INGEST_RINGS_EVENTS_H
#define PROFD_INGEST_RINGS_EVENTS_H

#include "daemon/ingest/levels.h"
#include "daemon/ingest/rings_read.h"
#include "daemon/ingest/rings_trigger.h"

/* What the rings of one memory have in common. */
struct rings_source {
    struct ingest_target *target;
    struct rings_triggers *triggers;
    uint32_t pid;
    struct rings_memory memory;
    struct map sites; /* by offset */
    struct ingest_counters counters;
    bool last_drain; /* nothing may be put off */
};

/* True while it is worth waiting for a process's sampler to get as far as this time. */
bool rings_await_sampler(struct ingest_target *target, uint32_t pid, uint64_t time_ns);

/* What is open in one ring. */
struct rings_thread;

struct rings_thread *rings_thread_new(struct rings_source *source);
/* What is still open goes into the log as unfinished, lasting until end_ns. */
void rings_thread_free(struct rings_thread *thread, uint64_t end_ns);

/* False if the record must be given again later, because it is ahead of the sampler. */
bool rings_thread_take(struct rings_thread *thread, const struct trace_record *record,
                       struct bytes_reader tail);

/* Shows what is open to the readers of the log. Call it after each drain. */
void rings_thread_hold(struct rings_thread *thread);

#endif
