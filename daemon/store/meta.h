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
    STORE_TRIGGERS_MAX = 100,
};

struct store_trigger {
    uint64_t time_ns, duration_ns; /* of the event */
    uint64_t from_ns, to_ns;       /* the range that it pins */
    char reason[STORE_REASON_SIZE];
};

/* Something that a recording should hold, and does not. */
struct store_loss {
    uint64_t from_ns, to_ns;      /* equal if it has no place in time */
    uint64_t samples;             /* lost, and counted nowhere in the log */
    char text[STORE_REASON_SIZE]; /* a sentence for a person */
};

struct store_losses {
    struct store_loss *items;
    size_t count, capacity;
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
    uint64_t samples, lost; /* as written to the log */
    bool cpu_time;
    bool keep;       /* made on purpose */
    bool pinned;     /* whole, by the user */
    bool unfinished; /* its writer has not closed it */
    bool trimmed;    /* retention may have deleted segments */
    bool recovered;  /* meta.json was missing or damaged: times and counts are the log's */
    VEC(struct store_trigger) triggers;
    struct store_losses losses; /* that its writer knew of */

    bool live; /* some process has a store_writer open on it. Not saved */
};

json_t *store_meta_json_new(const struct store_meta *meta);
/* Fills in all that it can but the ID, which is the folder's name. False if it is damaged. */
bool store_meta_from_json(json_t *json, struct store_meta *meta);
void store_meta_free(struct store_meta *meta);

/*
 * Past the limit, two neighbours that overlap become one, which names the longer event. If none
 * do, the oldest goes, and it returns true.
 */
bool store_meta_add_trigger(struct store_meta *meta, const struct store_trigger *trigger);

#endif
