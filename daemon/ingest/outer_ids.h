/*
 * A client in a pid namespace of its own knows only its ids there, and a client in another may have
 * the same. So they are replaced by those that the daemon sees.
 */
#ifndef PROFD_INGEST_OUTER_IDS_H
#define PROFD_INGEST_OUTER_IDS_H

#include "daemon/base/map.h"
#include "schema/wire.h"

/* Zeroed, it replaces nothing. */
struct outer_ids {
    uint32_t inner_pid, pid;
    struct map tids; /* by inner tid */
};

/* Puts the outer pid into a sampler's hello, if it is one of those. */
void outer_ids_begin(struct outer_ids *ids, struct wire_hello *hello, int peer_pid);

/* Takes a record at its full size. `spare_tid` counts the threads that ended unseen. */
void outer_ids_replace(struct outer_ids *ids, struct wire_header *record, uint32_t *spare_tid);

void outer_ids_end(struct outer_ids *ids);

#endif
