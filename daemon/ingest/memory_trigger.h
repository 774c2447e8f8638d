/* Pins the moment at which a process passes --trigger-memory. */
#ifndef PROFD_INGEST_MEMORY_TRIGGER_H
#define PROFD_INGEST_MEMORY_TRIGGER_H

#include "daemon/ingest/rings_trigger.h"

enum memory_measure {
    MEMORY_RESIDENT,
    MEMORY_HEAP,
};

struct memory_reading {
    uint32_t pid;
    enum memory_measure measure;
    uint64_t bytes, time_ns;
};

/* The first measure to pass is the trigger. The next needs all of them a tenth below it first. */
void memory_trigger_check(struct rings_triggers *triggers, struct ingest_target *target,
                          struct memory_reading reading);

#endif
