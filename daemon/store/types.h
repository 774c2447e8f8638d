/* Each type of record in the log: its number, its values and texts, and its marker. */
#ifndef PROFD_STORE_TYPES_H
#define PROFD_STORE_TYPES_H

#include <stdbool.h>

#include "schema/calls.h"
#include "schema/wire.h"

enum {
    STORE_VALUES_MAX = 16,
    STORE_TEXTS_MAX = 6,
    STORE_MARKER_TEXTS = 4,      /* a marker can show the first so many */
    STORE_TEXT_BYTES_MAX = 4096, /* longer text is cut, between characters */
};

/* A number is never reused. Those below 16 are the log's own. */
enum store_type {
    STORE_PROCESS = 16,
    STORE_THREAD = 17,
    STORE_SLICE = 18,
    STORE_RUN = 19,
    STORE_USAGE = 20,
    STORE_QUALITY = 21,
    STORE_NOTE = 22,
    STORE_LATE_NAME = 23,
    STORE_ZONE = 24,
    STORE_INSTANT = 25,
    STORE_COUNTER = 26,
    STORE_LOCK_WAIT = 27,
    STORE_TRIGGER = 28,
    STORE_HANDOVER = 29,
    STORE_DEADLOCK = 30,
    STORE_SPEED = 31,
    STORE_HEAP = 40,
    STORE_HEAP_SITE = 41,
    STORE_TYPE_END /* readers skip the types from here up */
};

/* PROCESS and THREAD span a life. One may come several times: join them, and the last name wins. */
enum {
    STORE_PROCESS_PARENT,
    STORE_PROCESS_ENDING, /* enum wire_ending */
    STORE_PROCESS_CODE,
};
enum {
    STORE_PROCESS_NAME,
    STORE_PROCESS_COMMAND,
};
enum {
    STORE_THREAD_EXITED, /* 1 if a later thread with this tid is another one */
    STORE_THREAD_SKIPPED,
};
enum {
    STORE_THREAD_NAME,
};

/*
 * SLICE: time that a thread spent in one state under one stack. A thread's durations add up to
 * its wall time. A sample, or a sum of short spells, starts only near time_ns, so slices may
 * overlap or leave gaps of a few intervals, and they come only roughly in order.
 */
enum {
    STORE_SLICE_STATE, /* enum wire_state */
    STORE_SLICE_KIND,
    /* The facts of an Idle sleep, from which the model tells what it waited for. */
    STORE_SLEEP_CALL,          /* enum call_kind */
    STORE_SLEEP_OBJECT,        /* a futex's address, or a descriptor */
    STORE_SLEEP_OPERATION,     /* the call's command, without its flags */
    STORE_SLEEP_EXPECTED,      /* in the futex */
    STORE_SLEEP_PEER,          /* the pid that it waited for; 0 if unknown */
    STORE_SLEEP_PEER_TID,      /* likewise */
    STORE_SLEEP_OBJECT_TYPE,   /* enum wire_object */
    STORE_SLEEP_TASK_STATE,    /* the letter in /proc/PID/stat, or 0 */
    STORE_SLICE_POOLED,        /* enum store_pool: it has no stack, but catches may give it one */
    STORE_SLICE_STANDS_FOR_NS, /* of a catch, which may have no duration: its claim on such time */
    /* Once the model has read the facts, a number in its causes takes their place. */
    STORE_SLEEP_CAUSE = STORE_SLEEP_CALL,
};
enum {
    STORE_SLEEP_CALLERS,   /* the symbols nearest the leaf, each ending a line */
    STORE_SLEEP_WHAT,      /* a variable's name, or the text of a wire_wait */
    STORE_SLEEP_PEER_NAME, /* of one that is not in the recording */
};
enum store_pool {
    STORE_POOL_NONE = 0,
    STORE_POOL_SLEEPS = 1, /* for catches that are asleep */
    STORE_POOL_KERNEL = 2, /* for those in the kernel */
};
enum store_slice_kind {
    STORE_SLICE_SAMPLE = 0,    /* a sample of a running thread */
    STORE_SLICE_FILL = 1,      /* measured time that no sample stands for */
    STORE_SLICE_SUSPENDED = 2, /* one whole sleep, exactly placed: a "Thread Suspended" marker */
};

/* For the start of a sample or a fill, which is rough anyway: whole microseconds store shorter. */
static inline uint64_t store_rough_ns(uint64_t time_ns)
{
    return (time_ns + 999) / 1000 * 1000;
}

/*
 * HANDOVER: a later part of a sleep, which had another peer. DEADLOCK: a part in which it belonged
 * to a cycle of waits. Both have the stack and the facts of a SLICE.
 */
enum {
    STORE_DEADLOCK_CYCLE = STORE_SLICE_KIND, /* one tid, the same for all of the cycle */
};

/* RUN: a piece of a "Thread Running" marker. */
enum {
    STORE_RUN_CPU_NS,
    STORE_RUN_CONTINUES, /* 1 if it extends the thread's previous piece */
    STORE_RUN_SLEPT_NS,
    STORE_RUN_SLEEPS, /* a marker's `runs` is their sum plus one */
};

/* USAGE: of a process. */
enum {
    STORE_USAGE_RESIDENT_KIB,
    STORE_USAGE_CPU_US, /* since the previous one */
};

/* SPEED: of a CPU that the target was running on, as in wire_speed. */
enum {
    STORE_SPEED_ROUNDS_A_MS,
};

/* QUALITY: what to add to the figures since the previous one. */
enum store_figure {
    STORE_QUALITY_SAMPLES, /* stacks that arrived, sleepers' too */
    STORE_QUALITY_SAMPLES_LOST,
    STORE_QUALITY_RECORDS_LOST,
    STORE_QUALITY_STACKS_CUT,
    STORE_QUALITY_TRUE_CPU_US,
    STORE_QUALITY_SAMPLER_CPU_US,
    STORE_QUALITY_INGEST_CPU_US,
    STORE_QUALITY_SWITCHES,
    STORE_QUALITY_ZONES_LOST,
    STORE_QUALITY_UNMATCHED_ENDS,
    STORE_QUALITY_COUNT
};
enum {
    STORE_QUALITY_DEFAULT_RATE = STORE_VALUES_MAX - 1, /* no figure: 1 if nobody chose the rate */
};
enum {
    STORE_QUALITY_ENGINE, /* text: a store_engine_name */
};

static inline const char *store_engine_name(enum wire_engine engine)
{
    static const char *const names[WIRE_ENGINE_COUNT] = {
        [WIRE_ENGINE_NONE] = "",     [WIRE_ENGINE_PERF] = "perf",   [WIRE_ENGINE_TIMER] = "timer",
        [WIRE_ENGINE_POLL] = "poll", [WIRE_ENGINE_PAUSE] = "pause",
    };
    return engine < WIRE_ENGINE_COUNT ? names[engine] : "";
}

/* NOTE: a sentence on what limits the recording. With a duration: a gap in it, and its cause. */
enum {
    STORE_NOTE_WARNING, /* 1 if it is one of the profile's warnings */
};
enum {
    STORE_NOTE_TEXT,
};

/* LATE_NAME: names the UNKNOWN frames at one address, from a JIT file that was written late. */
enum {
    STORE_LATE_NAME_ADDRESS,
};
enum {
    STORE_LATE_NAME_TEXT,
};

/* ZONE and INSTANT. */
enum {
    STORE_ZONE_LINE,
    STORE_ZONE_COLOR,    /* 0 for none, else 0x1000000 | 0xRRGGBB */
    STORE_ZONE_ASKED,    /* a bit for each counter that was asked for, and for the process */
    STORE_ZONE_MEASURED, /* a bit for each that could be read; the others are unavailable */
    STORE_ZONE_COUNTERS, /* the first of STORE_COUNTER_COUNT values */
    STORE_ZONE_RECURSIVE = STORE_VALUES_MAX - 2, /* 1 if it lies inside a zone of the same name */
    /* 1 if it was still open when its thread, its process or the recording ended. Show as open. */
    STORE_ZONE_UNFINISHED = STORE_VALUES_MAX - 1,
};
enum store_counter {
    STORE_COUNTER_CPU_NS,
    STORE_COUNTER_FAULTS,
    STORE_COUNTER_SWITCHES,
    STORE_COUNTER_CYCLES,
    STORE_COUNTER_INSTRUCTIONS,
    STORE_COUNTER_COUNT,
    STORE_COUNTER_WHOLE_PROCESS = 15, /* as a bit of STORE_ZONE_ASKED */
};
enum {
    STORE_ZONE_NAME,
    STORE_ZONE_CATEGORY,
    STORE_ZONE_FILE,
    STORE_ZONE_MESSAGE,
};

/* COUNTER: the level of a named track, as the bits of a finite double. */
enum {
    STORE_COUNTER_LEVEL,
};
enum {
    STORE_COUNTER_NAME,
};

/* LOCK_WAIT: with the waiter's stack, if it is known. */
enum {
    STORE_LOCK_ADDRESS,
    STORE_LOCK_HOLDER,      /* a tid; 0 if unknown */
    STORE_LOCK_UNCONTENDED, /* 1 where every acquire is recorded, and this one did not wait */
    STORE_LOCK_UNFINISHED,  /* as STORE_ZONE_UNFINISHED */
};
enum {
    STORE_LOCK_NAME,
};

/* TRIGGER: an event around which the recording is pinned. */
enum {
    STORE_TRIGGER_REASON,
};

/*
 * HEAP: a span in which a program's live heap stayed the same. HEAP_SITE: the same for the part of
 * it that one thread allocated under one stack, with what that allocated as the span began. Sites
 * change only where the HEAP does, and a HEAP is stored before the sites that cover its start.
 */
enum store_amount {
    STORE_AMOUNT_BYTES,
    STORE_AMOUNT_BLOCKS, /* STORE_HEAP_BLOCK for each */
    STORE_AMOUNT_ERROR,  /* one standard error of the bytes */
    STORE_AMOUNT_COUNT
};
enum {
    STORE_HEAP_BLOCK = 256,
    STORE_HEAP_PROGRAM = 0, /* when its sampling began, which tells it from the pid's others */
    STORE_HEAP_LIVE,        /* an amount, like the next */
    STORE_HEAP_SITE_ALLOCATED = STORE_HEAP_LIVE + STORE_AMOUNT_COUNT,
    /* A HEAP has these in its place. They count from the program's start. */
    STORE_HEAP_INTERVAL = STORE_HEAP_SITE_ALLOCATED,
    STORE_HEAP_SAMPLES,
    STORE_HEAP_SAMPLES_LOST,
    STORE_HEAP_FREES_LOST,
    STORE_HEAP_FREES_UNSEEN, /* a live block's address was given out again */
    STORE_HEAP_LATE,         /* 1 if the program has blocks from before its sampling */
    STORE_HEAP_POOLS_ONLY,   /* 1 if its malloc is not watched */
};

/* How a marker's payload shows a field. One that is 0 or empty is left out. */
enum store_format {
    STORE_AS_TEXT,
    STORE_AS_NUMBER,
    STORE_AS_FLAG,
    STORE_AS_DURATION, /* even if it is 0, like the next two */
    STORE_AS_ADDRESS,
    STORE_AS_LOCK_NAME, /* or else the lock's address */
    STORE_AS_COLOR,
    STORE_AS_OPEN,          /* whether it had not ended. The field, unless 0, says so too */
    STORE_AS_MERGED_SLEEPS, /* of a RUN: `runs` and `slept` */
    STORE_AS_CAUSE,         /* of a sleep: `kind`, `what` and `peer` */
    STORE_AS_COUNTERS,      /* of a ZONE: `scope`, and each that was asked for */
};

struct store_marker_field {
    const char *key;
    enum store_format format;
    unsigned index; /* of a value or a text */
};

enum store_marker_category {
    STORE_MARKER_OF_THREAD,
    STORE_MARKER_OF_LOCK,
    STORE_MARKER_OF_ZONE, /* with a STORE_ZONE_CATEGORY */
};

struct store_marker_kind {
    const char *schema; /* in schema/markers.json */
    const char *title;  /* NULL if it is the record's first text */
    enum store_marker_category category;
    bool instant;
    bool may_stay_open;                   /* the viewer then draws it with no end */
    struct store_marker_field fields[12]; /* one with no key ends them */
};

#define STORE_ZONE_FIELDS                                                                          \
    {"message", STORE_AS_TEXT, STORE_ZONE_MESSAGE},                                                \
        {"category", STORE_AS_TEXT, STORE_ZONE_CATEGORY},                                          \
        {"file", STORE_AS_TEXT, STORE_ZONE_FILE}, {"line", STORE_AS_NUMBER, STORE_ZONE_LINE},      \
        {"color", STORE_AS_COLOR, STORE_ZONE_COLOR},                                               \
        {"open", STORE_AS_OPEN, STORE_ZONE_UNFINISHED},                                            \
    {                                                                                              \
        "scope", STORE_AS_COUNTERS, STORE_ZONE_ASKED                                               \
    }

/* The marker that a thread's record makes, or NULL. Of slices, only a suspended one does. */
static inline const struct store_marker_kind *store_marker_kind(enum store_type type)
{
    /* clang-format off */
    static const struct store_marker_kind kinds[STORE_TYPE_END] = {
        [STORE_RUN] = {
            .schema = "THREAD_RUNNING", .title = "Thread Running",
            .fields = {{"cpu_time", STORE_AS_DURATION, STORE_RUN_CPU_NS},
                       {"runs", STORE_AS_MERGED_SLEEPS, STORE_RUN_SLEEPS}}},
        [STORE_SLICE] = {
            .schema = "THREAD_SUSPENDED", .title = "Thread Suspended",
            .fields = {{"kind", STORE_AS_CAUSE, STORE_SLEEP_CAUSE}, {"open", STORE_AS_OPEN, 0}}},
        [STORE_DEADLOCK] = {
            .schema = "DEADLOCK", .title = "Deadlock", .category = STORE_MARKER_OF_LOCK,
            .fields = {{"kind", STORE_AS_CAUSE, STORE_SLEEP_CAUSE}}},
        [STORE_ZONE] = {
            .schema = "ZONE", .category = STORE_MARKER_OF_ZONE, .may_stay_open = true,
            .fields = {STORE_ZONE_FIELDS}},
        [STORE_INSTANT] = {
            .schema = "ZONE", .category = STORE_MARKER_OF_ZONE, .instant = true,
            .fields = {STORE_ZONE_FIELDS}},
        [STORE_LOCK_WAIT] = {
            .schema = "LOCK_WAIT", .title = "Lock Wait", .category = STORE_MARKER_OF_LOCK,
            .fields = {{"lock", STORE_AS_LOCK_NAME, STORE_LOCK_NAME},
                       {"address", STORE_AS_ADDRESS, STORE_LOCK_ADDRESS},
                       {"holder", STORE_AS_NUMBER, STORE_LOCK_HOLDER},
                       {"uncontended", STORE_AS_FLAG, STORE_LOCK_UNCONTENDED},
                       {"open", STORE_AS_OPEN, STORE_LOCK_UNFINISHED}}},
    };
    /* clang-format on */
    return kinds[type].schema ? &kinds[type] : NULL;
}

#endif
