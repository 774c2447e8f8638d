/* What a recording's log holds: one shape of record. types.h says what its fields mean. */
#ifndef PROFD_STORE_RECORD_H
#define PROFD_STORE_RECORD_H

#include <stddef.h>
#include <stdint.h>

#include "daemon/store/types.h"

/* Names of frames that stand for something other than code. */
#define STORE_LABEL_TRUNCATED "[truncated]"
#define STORE_LABEL_KERNEL "[kernel]"
#define STORE_LABEL_PAGE_FAULT "[page fault]" /* a leaf, of the kind STORE_FRAME_KERNEL */
#define STORE_LABEL_NOT_SAMPLED "[not sampled]"
#define STORE_LABEL_LOST "[lost]"
#define STORE_LABEL_OTHER "[other]"     /* all that a full table had no row for */
#define STORE_LABEL_GUESSED "[guessed]" /* the root of a stack with an inferred frame pointer */

enum {
    /* As the address of [not sampled]: a script was running, in calls that could not be read. */
    STORE_ADDRESS_UNREAD_SCRIPT = 1
};

enum store_frame_kind {
    STORE_FRAME_NATIVE = 0,  /* address in the binary `id`, mapped from the path `name` */
    STORE_FRAME_LABEL = 1,   /* name */
    STORE_FRAME_JIT = 2,     /* name */
    STORE_FRAME_KERNEL = 3,  /* name */
    STORE_FRAME_UNKNOWN = 4, /* address in the process; name is the mapping's path, or "" */
    STORE_FRAME_SCRIPT = 5,  /* name, with a file and lines */
};

/* Where frames come from. The writer makes it once, so that a frame is cheap to intern. */
struct store_origin;

struct store_frame {
    struct store_origin *origin;
    uint64_t address; /* inside the instruction: for a caller, the return address less one */
};

/*
 * A frame that has a name can have a source file too, in place of its origin's `id`. Its address
 * is then this: its line, and the line at which its function begins.
 */
static inline uint64_t store_frame_lines(uint32_t line, uint32_t first_line)
{
    return (uint64_t)first_line << 32 | line;
}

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

#endif
