/* What a recording's log holds: one shape of record, and the meaning of its fields by type. */
#ifndef PROFD_STORE_RECORD_H
#define PROFD_STORE_RECORD_H

#include <stddef.h>
#include <stdint.h>

#include "schema/wire.h"

enum {
    STORE_VALUES_MAX = 16,
    STORE_TEXTS_MAX = 6,
    STORE_TEXT_BYTES_MAX = 4096, /* longer text is cut, between characters */
};

/* Names of frames that stand for something other than code. */
#define STORE_LABEL_TRUNCATED "[truncated]"
#define STORE_LABEL_KERNEL "[kernel]"
#define STORE_LABEL_NOT_SAMPLED "[not sampled]"
#define STORE_LABEL_LOST "[lost]"
#define STORE_LABEL_GUESSED "[guessed]" /* the root of a stack with an inferred frame pointer */

enum store_frame_kind {
    STORE_FRAME_NATIVE = 0,  /* address in the binary `id`, mapped from the path `name` */
    STORE_FRAME_LABEL = 1,   /* name */
    STORE_FRAME_JIT = 2,     /* name */
    STORE_FRAME_KERNEL = 3,  /* name */
    STORE_FRAME_UNKNOWN = 4, /* address in the process; name is the mapping's path, or "" */
};

/* Where frames come from. The writer makes it once, so that a frame is cheap to intern. */
struct store_origin;

struct store_frame {
    struct store_origin *origin;
    uint64_t address; /* inside the instruction: for a caller, the return address less one */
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
    STORE_TYPE_END /* readers skip the types from here up */
};

/* Fields that a record leaves out read as 0, "" and no stack. Text is valid UTF-8. */
struct store_record {
    uint32_t type;
    uint32_t pid, tid;
    uint64_t time_ns;     /* its start, on CLOCK_MONOTONIC */
    uint64_t duration_ns; /* 0 for an instant, and while it is held open */
    uint64_t values[STORE_VALUES_MAX];
    const char *texts[STORE_TEXTS_MAX];
    const struct store_frame *frames; /* leaf first */
    size_t frame_count;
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
};
enum store_slice_kind {
    STORE_SLICE_SAMPLE = 0,    /* a sample of a running thread */
    STORE_SLICE_FILL = 1,      /* measured time that no sample stands for */
    STORE_SLICE_SUSPENDED = 2, /* one whole sleep, exactly placed: a "Thread Suspended" marker */
};

/* For the start of a sample or a fill, which is rough anyway: a whole microsecond stores shorter.
 */
static inline uint64_t store_rough_ns(uint64_t time_ns)
{
    return (time_ns + 999) / 1000 * 1000;
}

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
    STORE_QUALITY_STACKS_BROKEN,   /* of those cut: the unwinder found no way on */
    STORE_QUALITY_STACKS_TOO_DEEP, /* of those cut: the copy was as large as it can be */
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

#endif
