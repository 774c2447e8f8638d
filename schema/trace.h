/* The memory in which a process shares its zones with the daemon. trace.md explains it. */
#ifndef PROFD_SCHEMA_TRACE_H
#define PROFD_SCHEMA_TRACE_H

#include <stdatomic.h>

#include "schema/wire.h"

enum trace_wire_type {
    TRACE_WIRE_RINGS = 64, /* a bare header, sent with the descriptor of the memory */
    TRACE_WIRE_SKIP = 65,  /* 66 belongs to heap.h */
};

/* A thread that asked to be left out. */
struct trace_wire_skip {
    struct wire_header header;
    uint64_t time_ns;
    uint32_t pid; /* 0 for the sender */
    uint32_t inner_tid;
};

#define TRACE_MAGIC 0x31435254u /* "TRC1" */

enum {
    TRACE_THREADS_MAX = 2048,
    TRACE_DEPTH_MAX = 255,
    TRACE_TEXT_MAX = 1024, /* with its NUL */
    TRACE_STACK_MAX = 24 << 10,
    TRACE_CHUNK_SIZE = 32 << 10,
    TRACE_CHUNKS = 256,
    TRACE_RING_SIZE = TRACE_CHUNKS * TRACE_CHUNK_SIZE,
    TRACE_SITES_OFFSET = 1 << 20,
    TRACE_SITES_SIZE = 3 << 20,
    TRACE_RINGS_OFFSET = TRACE_SITES_OFFSET + TRACE_SITES_SIZE,
};

enum trace_clock {
    TRACE_CLOCK_MONOTONIC = 0,
    TRACE_CLOCK_TICKS = 1,
};

/* The state of one ring. Positions count its bytes from the start, and never wrap. */
struct trace_slot {
    _Alignas(64) _Atomic uint64_t head; /* the process has written up to here */
    _Alignas(64) _Atomic uint64_t tail; /* the daemon has read up to here */
    /* Which chunk of the ring holds position p: order[p / TRACE_CHUNK_SIZE % TRACE_CHUNKS]. */
    _Alignas(64) uint8_t order[TRACE_CHUNKS];
};

struct trace_range {
    uint64_t start, size;
};

/* At offset 0. */
struct trace_header {
    uint32_t magic;
    uint32_t clock; /* of the stamps */
    uint64_t start_ns;
    uint64_t start_ticks;     /* at that moment */
    _Atomic uint32_t closed;  /* by the daemon: stop writing */
    uint32_t pid;             /* as the process knows itself, like every tid here */
    _Atomic uint64_t left_ns; /* when the process stopped writing; 0 until then */
    struct trace_range hooks; /* the code to leave out of stacks */
    _Alignas(64) _Atomic uint64_t lost;
    _Atomic uint64_t unmatched_ends;
    _Atomic uint32_t rings_used;
    _Atomic uint32_t site_bytes;
    _Alignas(4096) struct trace_slot slots[TRACE_THREADS_MAX];
};
_Static_assert(sizeof(struct trace_header) <= TRACE_SITES_OFFSET, "the sites follow the header");

/* A number is never reused. */
enum trace_type {
    TRACE_PAD = 0,          /* the rest of the chunk is empty; only its first 8 bytes exist */
    TRACE_THREAD = 1,       /* word: the tid that writes from here on */
    TRACE_THREAD_END = 2,   /* whatever is open stays unfinished */
    TRACE_BEGIN = 3,        /* word: the offset of its site in the memory, or 0 if one follows */
    TRACE_END = 4,          /* of the innermost zone, like the next three */
    TRACE_MESSAGE = 5,      /* word: enum trace_message; text */
    TRACE_COLOR = 6,        /* word: TRACE_COLORED | 0xRRGGBB */
    TRACE_READING = 7,      /* struct trace_reading; one after the begin, one before the end */
    TRACE_INSTANT = 8,      /* a site, then a message */
    TRACE_COUNTER = 9,      /* a double, then a name */
    TRACE_WAIT = 10,        /* struct trace_wait, a name, then stack_bytes at the very end */
    TRACE_WAIT_END = 11,    /* word: 1 if it was no wait after all */
    TRACE_ACQUIRE = 12,     /* as TRACE_WAIT, of a lock that was free */
    TRACE_TRIGGER = 13,     /* text */
    TRACE_SPAN = 14,        /* struct trace_range in nanoseconds, then a site: it need not nest */
    TRACE_THREAD_NAME = 15, /* text */
    TRACE_CODE = 16,        /* struct trace_range of addresses, then a name */
};

enum trace_message {
    TRACE_MESSAGE_SET = 0,
    TRACE_MESSAGE_ADD = 1, /* after a comma */
};

#define TRACE_COLORED 0x1000000u

/* No record crosses the end of a chunk. Text ends with a NUL. */
struct trace_record {
    uint16_t type;
    uint16_t size; /* of the whole record; a multiple of WIRE_ALIGN */
    uint32_t word;
    uint64_t stamp;
};

/* Followed by three texts: name, category, file. */
struct trace_site {
    uint32_t line;
    uint32_t reserved;
};

enum trace_counter {
    TRACE_COUNTER_CPU_NS,
    TRACE_COUNTER_FAULTS,
    TRACE_COUNTER_SWITCHES,
    TRACE_COUNTER_CYCLES,
    TRACE_COUNTER_INSTRUCTIONS,
    TRACE_COUNTER_COUNT,
    TRACE_COUNTER_WHOLE_PROCESS = 15, /* as a bit of `asked` */
};

struct trace_reading {
    uint32_t asked, measured; /* a bit for each counter */
    uint64_t totals[TRACE_COUNTER_COUNT];
};

struct trace_wait {
    uint64_t lock;
    uint64_t since_ns;   /* when it began, if that was before this record; else 0 */
    uint64_t pc, sp, fp; /* of the function that asked for the lock */
    uint32_t holder;     /* a tid; 0 if unknown */
    uint32_t stack_bytes;
};

#endif
