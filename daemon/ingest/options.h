/* When ingest pins a recording, and whom it tells of that and of the code that stacks use. */
#ifndef PROFD_INGEST_OPTIONS_H
#define PROFD_INGEST_OPTIONS_H

#include "daemon/binary/binary.h"

struct ingest_options {
    /* A zone or lock wait at least this long is a trigger; 0 for never. */
    uint64_t zone_trigger_ns, lock_trigger_ns;
    uint64_t memory_trigger_bytes; /* likewise, for a process that passes it */
    /* Called for each trigger, from inside the ingest call that met it. May be NULL. */
    void (*on_trigger)(void *context, uint64_t time_ns, uint64_t duration_ns, const char *reason);
    /*
     * Called when a stack first uses a binary. If it returns true, on_address gets each address
     * that is used in it, and the cache is not asked for a copy. Both may be NULL.
     */
    bool (*on_binary)(void *context, struct binary *binary);
    void (*on_address)(void *context, struct binary *binary, uint64_t address);
    void *context;
};

#endif
