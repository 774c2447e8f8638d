/* What is known about a recording without reading its log, and its form in meta.json. */
#ifndef PROFD_STORE_META_H
#define PROFD_STORE_META_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/base/vec.h"
#include "schema/wire.h"

enum {
    STORE_REASON_SIZE = 256,
};

struct store_trigger {
    uint64_t time_ns, duration_ns; /* of the event */
    uint64_t from_ns, to_ns;       /* the range that it pins */
    char reason[STORE_REASON_SIZE];
};

/* Text may hold any bytes when it is saved, and is valid UTF-8 when it is loaded. */
struct store_meta {
    char id[WIRE_ID_SIZE];
    char name[WIRE_NAME_SIZE];
    uint32_t pid;
    uint64_t start_ns;      /* CLOCK_MONOTONIC, like every other time */
    uint64_t start_wall_ns; /* CLOCK_REALTIME at that moment */
    uint64_t end_ns;        /* loading moves it up to the last time in the log */
    uint64_t interval_ns;
    uint64_t samples, lost;
    bool cpu_time;
    bool keep;   /* made on purpose */
    bool pinned; /* whole, by the user */
    VEC(struct store_trigger) triggers;

    /* Found out when it is loaded, and not saved. */
    bool live;      /* some process has a store_writer open on it */
    bool recovered; /* meta.json is missing or damaged: this is what the log tells, with `keep` */
};

json_t *store_meta_json_new(const struct store_meta *meta);
/* Fills all but the ID, which is the folder's name. False, with nothing to free, if it is no meta.
 */
bool store_meta_from_json(json_t *json, struct store_meta *meta);
void store_meta_free(struct store_meta *meta);

#endif
