/* The memory that one process handed over. Nothing in it is trusted, and it may change at will. */
#ifndef PROFD_INGEST_RINGS_MEMORY_H
#define PROFD_INGEST_RINGS_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#include "daemon/base/error.h"
#include "schema/trace.h"

/* One moment on both clocks. */
struct rings_moment {
    uint64_t ns, ticks;
};

struct rings_memory {
    int fd;
    struct trace_header *header; /* mapped; the rest is copied out before it is looked at */
    bool ticks;
    uint64_t start_ns;
    struct rings_moment older, newer, now;
    double ns_per_tick;
};

/*
 * Takes the descriptor, and returns another that shares nothing with it. The lock that is left on
 * the first then lasts exactly as long as the process's mapping.
 */
int rings_memory_reopen(int fd, uint64_t least_bytes);

/* Takes the descriptor, also when it fails. */
int rings_memory_open(struct rings_memory *memory, int fd, struct error *error);
/* Tells the process to stop writing, and gives the rings' pages back. */
void rings_memory_close(struct rings_memory *memory);

/* True once the process has ended or execed, in whatever pid namespace. */
bool rings_memory_is_abandoned(const struct rings_memory *memory);

/* Compares the clocks anew. Call it before converting the stamps of a drain. */
void rings_memory_tick(struct rings_memory *memory);

/* Never before the memory was made, nor after the last comparison. */
static inline uint64_t rings_memory_time(const struct rings_memory *memory, uint64_t stamp)
{
    uint64_t now = memory->now.ticks;

    if (!memory->ticks)
        return stamp < memory->start_ns ? memory->start_ns
               : stamp < memory->now.ns ? stamp
                                        : memory->now.ns;
    double age_ns = stamp < now ? (double)(now - stamp) * memory->ns_per_tick : 0;
    return age_ns < (double)(memory->now.ns - memory->start_ns) ? memory->now.ns - (uint64_t)age_ns
                                                                : memory->start_ns;
}

/* Copies a ring's bytes from position up to head or the end of their chunk. 0 if it cannot. */
size_t rings_memory_read(const struct rings_memory *memory, uint32_t ring, uint64_t position,
                         uint64_t head, void *chunk);

/* Copies the table of sites from an offset. Returns how many bytes, 0 for a bad offset. */
size_t rings_memory_read_site(const struct rings_memory *memory, uint32_t offset, void *bytes,
                              size_t size);

#endif
