/* One perf ring for each CPU, all read as one sequence of records in time. */
#ifndef PROFD_ENGINES_PERF_RINGS_H
#define PROFD_ENGINES_PERF_RINGS_H

#include <linux/perf_event.h>

#include "client/os/machine.h"

enum {
    PERF_RING_BYTES_MIN = 128 << 10,
    PERF_RECORD_BYTES_MAX = 64 << 10,
};

/* Opens a sample, and closes every other record. */
struct perf_identity {
    int32_t pid, tid;
    uint64_t time_ns, event_id;
};

struct perf_ring {
    int cpu, fd;
    struct perf_event_mmap_page *control;
    uint8_t *data;
    uint64_t head, tail;
    uint64_t next_ns; /* of the record at the tail; UINT64_MAX if there is none */
};

struct perf_rings {
    size_t ring_bytes, count;
    int64_t clock_offset_ns; /* the kernel's stamps know nothing of time namespaces */
    uint64_t whole_record[PERF_RECORD_BYTES_MAX / sizeof(uint64_t)]; /* one that wrapped around */
    struct perf_ring items[OS_CPUS_MAX];
};

/* Halves ring_bytes, a power of two, until they fit in locked memory. -ENOBUFS if they never do. */
int perf_rings_open(struct perf_rings *rings, size_t ring_bytes);
void perf_rings_close(struct perf_rings *rings);

/* Takes note of what the rings hold now. Returns the room that is left in the fullest. */
size_t perf_rings_look(struct perf_rings *rings);

typedef void perf_rings_visitor(void *context, const struct perf_event_header *record,
                                uint32_t ring, uint64_t time_ns);

/*
 * Takes the records up to now_ns, which is from before the look. So if a thread's record on one CPU
 * is taken, its earlier records on the others are there to be taken first.
 */
void perf_rings_drain(struct perf_rings *rings, uint64_t now_ns, perf_rings_visitor *visit,
                      void *context);

#endif
