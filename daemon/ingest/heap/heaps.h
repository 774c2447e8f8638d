/* The rings of heap samples of a recording's processes. */
#ifndef PROFD_INGEST_HEAP_HEAPS_H
#define PROFD_INGEST_HEAP_HEAPS_H

#include "daemon/base/error.h"
#include "daemon/ingest/target.h"

/* Set the target in a zeroed one. */
struct heaps {
    struct ingest_target *target;
    VEC(struct heap_source *) sources; /* oldest first */
};

/* Takes the descriptor that came with a HEAP_WIRE_RING, or -1. */
int heaps_accept(struct heaps *heaps, uint32_t pid, int fd, struct error *error);

/* Drains and drops the rings of a process that ended or execed at time_ns. */
void heaps_process_ended(struct heaps *heaps, uint32_t pid, uint64_t time_ns);

/* As ingest_poll. */
int heaps_poll(struct heaps *heaps);

/* The recording ends at time_ns. Leaves it empty and usable. */
void heaps_end(struct heaps *heaps, uint64_t time_ns);

#endif
