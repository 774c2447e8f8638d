/* When ingest pins a recording, and whom it tells. */
#ifndef PROFD_INGEST_OPTIONS_H
#define PROFD_INGEST_OPTIONS_H

#include <stdint.h>

struct ingest_options {
    /* A zone or lock wait at least this long is a trigger; 0 for never. */
    uint64_t zone_trigger_ns, lock_trigger_ns;
    uint64_t memory_trigger_bytes; /* likewise, for a process that passes it */
    /* Called for each trigger, from inside the ingest call that met it. May be NULL. */
    void (*on_trigger)(void *context, uint64_t time_ns, uint64_t duration_ns, const char *reason);
    void *context;
};

#endif
