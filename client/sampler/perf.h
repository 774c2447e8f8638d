/* The perf engine: events on every thread, and one ring for each CPU that they all write to. */
#ifndef PROFD_SAMPLER_PERF_H
#define PROFD_SAMPLER_PERF_H

#include "client/sampler/perf_abi.h"
#include "client/sampler/state.h"

enum {
    PERF_CPUS_MAX = 1024,
    PERF_RECORD_BYTES_MAX = 64 << 10,
};

struct perf_ring {
    int cpu, fd;
    struct perf_control_page *control;
    uint8_t *data;
    uint64_t head, tail;
    uint64_t next_ns; /* of the record at the tail; UINT64_MAX if there is none */
};

struct perf {
    size_t ring_bytes, ring_count;
    bool with_kernel;
    int failure; /* the first reason why a living thread could not be watched */
    uint64_t growing_since_ns, throttled_until_ns, drained_ns;
    int *fds;
    size_t fd_count, fd_capacity;
    uint64_t whole_record[PERF_RECORD_BYTES_MAX / sizeof(uint64_t)]; /* one that wrapped around */
    struct perf_ring rings[PERF_CPUS_MAX];
};

/* perf_events.c */
int perf_open(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE]);
void perf_close(struct perf *perf); /* takes NULL */
/* Opens events on a thread, which those that it creates inherit. Failures go to perf->failure. */
void perf_watch(struct sampler *sampler, pid_t tid);
/* Replaces every event with one that copies more of the stack, if the limits allow. */
void perf_grow(struct sampler *sampler, uint32_t stack_bytes);
/* How long the rings can safely be left alone. */
uint64_t perf_patience_ns(const struct sampler *sampler);

/* perf_rings.c: handles the records of all rings up to now_ns, in the order of their times. */
void perf_drain(struct sampler *sampler, uint64_t now_ns);

/* perf_records.c */
void perf_handle(struct sampler *sampler, const struct perf_header *header, int cpu,
                 uint64_t time_ns);

#endif
