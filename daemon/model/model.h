/* A window of one recording, in memory. Used by one thread at a time. */
#ifndef PROFD_MODEL_MODEL_H
#define PROFD_MODEL_MODEL_H

#include "daemon/base/error.h"
#include "daemon/model/heap/heap.h"
#include "daemon/model/quality.h"
#include "daemon/model/speeds.h"
#include "daemon/model/wait_kinds.h"
#include "daemon/model/window.h"
#include "daemon/store/meta.h"
#include "daemon/store/segment.h"
#include "daemon/store/tables.h"

/*
 * Every time here counts from the recording's start, and is clipped to the window. Names and
 * stacks are numbers in the model's tables.
 */

enum {
    MODEL_SLICES_DEFAULT = 3000000,
    MODEL_MARKERS_DEFAULT = 500000,
    MODEL_ROWS_MAX = 1 << 14, /* of a table whose keys come from the target, beside its [other] */
};

enum {
    MODEL_FILTER_LIST_SIZE = 256,
    MODEL_FOCUS_SIZE = 4100,
};

/* A zeroed one keeps all. It holds no pointer, so that it can be sent to a worker. */
struct model_filter {
    char threads[MODEL_FILTER_LIST_SIZE]; /* patterns and tids, split by commas */
    char pids[MODEL_FILTER_LIST_SIZE];
    char focus[MODEL_FOCUS_SIZE]; /* a function */
    bool no_inline;
};

/* A zeroed one is the whole recording. */
struct model_window {
    uint64_t from_ns;
    uint64_t to_ns;    /* 0 for the end */
    uint64_t last_ns;  /* if not 0: only this much, counted back from that end */
    uint64_t since_ns; /* nothing before this moment on CLOCK_MONOTONIC itself */
    struct model_filter filter;
};

/* Told how far a long job has got, from 0 to 1. Anything but 0 stops the job, which returns it. */
struct model_progress {
    int (*on_progress)(void *context, double done); /* may be NULL */
    void *context;
};

struct model_options {
    struct model_window window;
    size_t max_slices, max_markers; /* in memory; past them it thins evenly. 0 for the defaults */
    size_t max_stacks;              /* as store_tables.max_rows */
    struct model_progress progress;
    struct symbolizer *symbolizer; /* for a focus */
    bool heap_only;    /* no slices, no markers, and nothing live in a process that has ended */
    bool may_be_empty; /* a filter that leaves nothing is no failure */
};

/* What a sleep waited for, and on whom. */
struct model_cause {
    uint64_t address;            /* of a lock or a futex */
    uint32_t what;               /* a variable, a path, an address; may be 0 */
    uint32_t peer_pid, peer_tid; /* each 0 if unknown */
    uint32_t peer_name;          /* of one that is not in the recording */
    enum wait_kind kind;
};

struct model_slice {
    uint64_t start_ns, duration_ns;
    uint32_t stack;          /* never 0 */
    unsigned state : 3;      /* enum wire_state */
    unsigned wait : 5;       /* enum wait_kind: that of its cause */
    unsigned cause : 19;     /* in the model's causes; 0 if it is awake, or nothing is known */
    unsigned catch_bits : 5; /* of pooled time: its catch got under 2^this microseconds; or 0 */
};

struct model_slices {
    struct model_slice *items;
    size_t count, capacity;
};

/* A record of one thread, clipped to the window. Its fields are numbered as in store/types.h. */
struct model_marker {
    uint64_t start_ns, duration_ns;
    uint32_t stack; /* may be 0 */
    uint8_t type;   /* enum store_type */
    bool open;      /* it had not ended */
    uint32_t texts[STORE_MARKER_TEXTS];
    uint64_t values[4];
    uint64_t *more_values; /* owned; NULL if its kind shows none of them */
};

struct model_markers {
    struct model_marker *items;
    size_t count, capacity;
};

struct model_thread {
    uint32_t tid;
    uint32_t reuse; /* how many earlier threads had this tid */
    uint32_t name;
    uint64_t start_ns, end_ns;
    bool exited;
    uint64_t state_ns[WIRE_STATE_COUNT];
    struct model_slices slices;   /* by start */
    struct model_markers markers; /* by start, outer ones first */
    struct model_heap_sites heap;
};

enum model_track_kind {
    MODEL_TRACK_MEMORY, /* resident bytes */
    MODEL_TRACK_CPU,    /* nanoseconds, summed since the window began */
    MODEL_TRACK_HEAP,   /* live bytes */
    MODEL_TRACK_NAMED,
};

struct model_point {
    uint64_t time_ns;
    double level;
};

struct model_track {
    enum model_track_kind kind;
    uint32_t name;
    VEC(struct model_point) points; /* by time */
};

struct model_process {
    uint32_t pid, parent_pid;
    uint32_t reuse; /* how many earlier processes had this pid */
    uint32_t name, command;
    uint32_t title; /* its name, and the argument that tells it from others of that name */
    uint64_t start_ns, end_ns;
    enum wire_ending ending;
    uint32_t code;
    VEC(struct model_thread) threads; /* by start, but the main thread first; may be empty */
    VEC(struct model_track) tracks;
    struct model_heap heap;
    /* Under a filter: the process with all its threads, from which this one borrows. Else NULL. */
    const struct model_process *whole;
};

struct model_processes {
    struct model_process *items;
    size_t count, capacity;
};

/* All the zones of one name, or all the waits for one lock. Thinning takes none away. */
struct model_total {
    uint32_t name, category;
    uint32_t pid;     /* of a lock */
    uint64_t address; /* of a lock */
    uint64_t count, open_count;
    uint64_t total_ns, longest_ns, longest_start_ns;
};

struct model_totals {
    struct model_total *items;
    size_t count, capacity;
};

enum model_note_kind {
    MODEL_NOTE,    /* a sentence on what limits the recording */
    MODEL_GAP,     /* why nothing was recorded for a while */
    MODEL_TRIGGER, /* why the recording is pinned here */
};

struct model_note {
    uint64_t start_ns, duration_ns;
    enum model_note_kind kind;
    uint32_t text;
};

struct model {
    struct store_meta meta;
    char *folder;
    struct store_segment last_segment; /* as far as it was read */
    uint64_t from_ns, to_ns;
    struct model_filter filter;
    struct store_tables tables;
    struct model_processes processes;  /* by start; at least one. No skipped threads */
    struct model_processes unfiltered; /* empty if there is no filter */
    struct model_totals zones;         /* longest total first */
    struct model_totals locks;         /* likewise; contended waits only */
    VEC(struct model_note) notes;      /* by start */
    VEC(struct model_cause) causes;    /* the first are one for each bare kind */
    struct model_speeds speeds;
    struct quality quality;

    /* What was thinned to bound the memory. */
    uint64_t grain_ns; /* the interval, or a multiple of it that each slice was rounded to */
    uint64_t markers_seen, markers_kept;
    uint64_t points_seen, points_kept;
};

/*
 * data is the data folder, and id is whole. -ENOENT if there is no such recording, -ERANGE if the
 * window or the filter holds none of it.
 */
int model_load(const char *data, const char *id, const struct model_options *options,
               struct model **model, struct error *error);
void model_free(struct model *model); /* takes NULL */

/* The figures of a whole recording, for much less than model_load costs. */
int model_load_quality(const char *data, const char *id, struct quality *quality,
                       struct error *error);

/* Whatever the filter: for finding the thread that another one waited for. */
static inline const struct model_processes *model_all_processes(const struct model *model)
{
    return model->unfiltered.count ? &model->unfiltered : &model->processes;
}

static inline const char *model_text(const struct model *model, uint32_t string)
{
    return store_tables_text(&model->tables, string);
}

/* "User", "Kernel", "Preempted", "Lock" or "Idle". */
const char *model_state_name(enum wire_state state);

/* How a process ended, as words that follow its name; NULL if it had not. */
char *model_ending_new(const struct model_process *process);

bool model_has_heap(const struct model *model);

void model_markers_free(struct model_markers *markers);

static inline const struct store_marker_kind *model_marker_kind(const struct model_marker *marker)
{
    return store_marker_kind(marker->type);
}

static inline uint64_t model_marker_value(const struct model_marker *marker, size_t index)
{
    if (index < COUNT_OF(marker->values))
        return marker->values[index];
    return marker->more_values ? marker->more_values[index - COUNT_OF(marker->values)] : 0;
}

/* For a lock that another thread held. */
static inline bool model_marker_is_wait(const struct model_marker *marker)
{
    return marker->type == STORE_LOCK_WAIT && !marker->values[STORE_LOCK_UNCONTENDED];
}

static inline bool model_state_is_asleep(enum wire_state state)
{
    return state == WIRE_STATE_LOCK || state == WIRE_STATE_IDLE;
}

static inline bool model_state_is_running(enum wire_state state)
{
    return state == WIRE_STATE_USER || state == WIRE_STATE_KERNEL;
}

#endif
