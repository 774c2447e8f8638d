/* Lets the triggers that come from zone rings through, but not a flood of them. */
#ifndef PROFD_INGEST_RINGS_TRIGGER_H
#define PROFD_INGEST_RINGS_TRIGGER_H

#include "daemon/ingest/target.h"

/* Zeroed at first. */
struct rings_triggers {
    uint64_t paid_until_ns;
    uint64_t held_back; /* since the last one that went through */
};

/* The record gives the thread and the time. */
void rings_trigger(struct rings_triggers *triggers, struct ingest_target *target,
                   const struct store_record *record, const char *reason);

/* For a zone or a lock wait, which is a trigger if it has lasted long enough. */
bool rings_trigger_if_long(struct rings_triggers *triggers, struct ingest_target *target,
                           const struct store_record *record);

#endif
