/* The memory in which a process shares its heap samples with the daemon. heap.md explains it. */
#ifndef PROFD_SCHEMA_HEAP_H
#define PROFD_SCHEMA_HEAP_H

#include <stdatomic.h>
#include <stdbool.h>

#include "schema/wire.h"

#define HEAP_MAGIC 0x31504548u /* "HEP1" */
#define HEAP_INTERVAL_MAX (1u << 30)
/* Set in the address of a block of the program's own pools, which may start where malloc's does. */
#define HEAP_POOL_BIT (1ull << 63)

enum {
    HEAP_WIRE_RING = 66, /* on a trace connection: a bare header, sent with the descriptor */
    HEAP_INTERVAL_DEFAULT = 512 << 10,
    HEAP_HEADER_BYTES = 4096,
    HEAP_RING_BYTES_MIN = 256 << 10,
    HEAP_RING_BYTES_MAX = 64 << 20,
    HEAP_RECORD_BYTES_MAX = 96 << 10,
    HEAP_STACK_MAX = 64 << 10,
};

/* Why malloc is not watched. */
enum heap_refusal {
    HEAP_WATCHED = 0,
    HEAP_REFUSED_NO_GLIBC = 1,   /* a static program, or another C library */
    HEAP_REFUSED_OWN_MALLOC = 2, /* the program itself defines it */
    HEAP_REFUSED_PROTECTED = 3,  /* mprotect failed */
};

/* At offset 0. The ring follows, and after it room for a record that starts near its end. */
struct heap_header {
    uint32_t magic;
    uint32_t refusal;
    uint64_t id; /* random */
    uint64_t ring_bytes;
    uint64_t interval; /* the mean number of bytes between samples; 1 takes every allocation */
    uint64_t start_ns;
    uint64_t parent_id, parent_position; /* of a forked child: where its parent's ring had got to */
    uint32_t is_late; /* the process was sampled before, so blocks may be older than this memory */
    uint32_t program; /* random, the same for each copy of the client, and new with each exec */

    /* The daemon's. Positions count bytes from the start, and never wrap. */
    _Alignas(64) _Atomic uint64_t tail;
    _Atomic uint32_t closed;

    /* The process's. */
    _Alignas(64) _Atomic uint64_t head;
    _Atomic uint64_t left_ns; /* when it stopped writing; 0 until then */
    _Atomic uint64_t samples_lost, frees_lost;
};

static inline uint64_t heap_memory_bytes(uint64_t ring_bytes)
{
    return HEAP_HEADER_BYTES + ring_bytes + HEAP_RECORD_BYTES_MAX;
}

static inline bool heap_is_ring_size(uint64_t bytes)
{
    return bytes >= HEAP_RING_BYTES_MIN && bytes <= HEAP_RING_BYTES_MAX && !(bytes & (bytes - 1));
}

/* A number is never reused. */
enum heap_type {
    HEAP_VOID = 0,
    HEAP_SAMPLE = 1, /* struct heap_sample */
    HEAP_FREE = 2,   /* struct heap_record */
    HEAP_MOVE = 3,   /* struct heap_move */
};

struct heap_record {
    /* Its position XOR the memory's id, once it is whole. Until then, the complement of that. */
    _Atomic uint64_t seal;
    uint32_t size; /* a multiple of WIRE_ALIGN */
    uint32_t type;
    uint64_t time_ns;
    uint64_t address;
};

/* Followed by stack_bytes of stack, padded to WIRE_ALIGN, and section_bytes of wire_sections. */
struct heap_sample {
    struct heap_record record;
    uint64_t bytes;
    uint64_t interval;   /* that this one was drawn with */
    uint64_t pc, sp, fp; /* of the function that asked for the block */
    uint32_t tid;        /* as the thread knows itself; 0 if unknown */
    uint32_t stack_bytes;
    uint32_t section_bytes;
    uint32_t reserved;
};

struct heap_move {
    struct heap_record record;
    uint64_t to;
};

#endif
