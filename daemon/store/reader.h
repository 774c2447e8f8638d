/* Replays a time window of one recording's log. Needs no daemon, and never waits for the writer. */
#ifndef PROFD_STORE_READER_H
#define PROFD_STORE_READER_H

#include <stdbool.h>

#include "daemon/base/error.h"
#include "daemon/store/record.h"
#include "daemon/store/segment.h"
#include "daemon/store/tables.h"

/* The log as it was at one moment, whatever is appended later. Used by one thread at a time. */
struct store_snapshot;

/* A folder with no segment yet gives an empty snapshot. */
int store_snapshot_open(const char *folder, struct store_snapshot **snapshot, struct error *error);
void store_snapshot_close(struct store_snapshot *snapshot); /* takes NULL */

/* On CLOCK_MONOTONIC, both ends included. */
struct store_span {
    uint64_t from_ns, to_ns;
};
#define STORE_SPAN_ALL ((struct store_span){0, UINT64_MAX})

/* From the start of the oldest segment that is left to the last time known; zeros if empty. */
struct store_span store_snapshot_span(const struct store_snapshot *snapshot);

/* Zeros if it is empty. */
struct store_segment store_snapshot_last(const struct store_snapshot *snapshot);

/* A struct store_record, with numbers in store_tables for its texts and its stack. */
struct store_event {
    uint32_t type;
    uint32_t pid, tid;
    uint32_t stack; /* 0 for none */
    uint64_t time_ns, duration_ns;
    uint64_t values[STORE_VALUES_MAX];
    uint32_t texts[STORE_TEXTS_MAX];
    bool open; /* held and never released: duration_ns reaches the last time known for it */
};

enum store_gap_cause {
    STORE_GAP_DAMAGED,     /* blocks that cannot be read */
    STORE_GAP_DELETED,     /* segments that are gone, as between two pinned ranges */
    STORE_GAP_INTERRUPTED, /* nobody was writing: the daemon was stopped, or killed */
};

/* A sentence for a person. */
const char *store_gap_text(enum store_gap_cause cause);

struct store_visitor {
    /*
     * Each record that touches the window, unclipped, in the order of appending; open ones come
     * late. A LATE_NAME, or a NOTE with no duration, may also come from just outside the window.
     * Anything but 0 ends the replay, which returns it.
     */
    int (*on_event)(void *context, const struct store_event *event);
    /* Each span that touches the window and whose records are missing. May be NULL. */
    void (*on_gap)(void *context, struct store_span span, enum store_gap_cause cause);
    void *context;
};

/*
 * Reads only the segments that touch the window. Adds to the tables, which may start zeroed or
 * come from another replay: equal things keep equal numbers. Damage is a gap, not a failure.
 */
int store_replay(struct store_snapshot *snapshot, struct store_span window,
                 struct store_tables *tables, const struct store_visitor *visitor);

#endif
