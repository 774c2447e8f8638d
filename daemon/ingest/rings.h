/* The zone rings of a recording's processes, read from the memory that they share. */
#ifndef PROFD_INGEST_RINGS_H
#define PROFD_INGEST_RINGS_H

#include "daemon/base/error.h"
#include "daemon/ingest/target.h"

struct rings;

struct rings *rings_new(struct ingest_target *target);
/* Drains them a last time, and tells their processes to stop writing. */
void rings_free(struct rings *rings);

/* Handles one whole record of a trace connection, and takes fd, which is -1 if none came. */
int rings_accept(struct rings *rings, uint32_t pid, const struct wire_header *record, int fd,
                 struct error *error);

/* Drains and drops the rings of a process that ended or execed at time_ns. */
void rings_process_ended(struct rings *rings, uint32_t pid, uint64_t time_ns);

/* As ingest_poll. */
int rings_poll(struct rings *rings);

#endif
