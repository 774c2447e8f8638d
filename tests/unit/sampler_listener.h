/* A sampler's tables with no process behind them, and what a daemon would learn from its stream. */
#ifndef PROFD_TESTS_SAMPLER_LISTENER_H
#define PROFD_TESTS_SAMPLER_LISTENER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "client/os/clock.h"
#include "client/tasks/processes.h"

#define START_NS OS_SECOND

static struct heard {
    uint64_t state_ns[WIRE_STATE_COUNT], marker_ns, marker_cpu_ns, lost_ns, stacks;
    uint64_t records[WIRE_ADVICE];
    const uint8_t *stack;
} heard;

static struct tasks tasks;
static uint8_t mirror[WIRE_MIRROR_SIZE];
static unsigned short seed[3];

static inline uint64_t below(uint64_t limit)
{
    return (uint64_t)nrand48(seed) % limit;
}

static inline void begin(unsigned short run, size_t capacity, const struct sampling_plan *plan)
{
    static const struct engine no_engine;
    int ends[2];

    memset(&tasks, 0, sizeof tasks);
    memset(mirror, 0, sizeof mirror);
    heard = (struct heard){0};
    seed[0] = seed[1] = seed[2] = run;
    assert_int_equal(tasks_open(&tasks, &(struct sampler_settings){.rate_hz = 1000},
                                &(struct sampler_target){0}, &no_engine),
                     0);
    tasks_follow(&tasks, plan);
    stream_close(&tasks.stream);
    assert_int_equal(stream_open(&tasks.stream, capacity), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    tasks.stream.socket = ends[0];
    close(ends[1]);
}

static inline void end(void)
{
    while (tasks.processes)
        processes_free(&tasks, tasks.processes);
    tasks_close(&tasks);
}

/* The caller frees it. */
static inline struct ledger *new_ledger(enum ledger_activity activity)
{
    struct ledger *ledger = malloc(ledger_size(&tasks.plan.rules));

    ledger_begin(ledger, &tasks.ledgers, 7, START_NS, activity, false);
    return ledger;
}

static inline void hear_stack(const struct wire_stack *sample)
{
    const uint8_t *at = (const uint8_t *)(sample + 1);
    const uint8_t *end = (const uint8_t *)sample + sample->header.size;

    assert_true(sample->mirror_offset + sample->stack_bytes <= sizeof mirror);
    while (at < end) {
        const struct wire_patch *patch = (const void *)at;
        assert_true(patch->offset + patch->size <= sample->stack_bytes);
        memcpy(mirror + sample->mirror_offset + patch->offset, patch + 1, patch->size);
        at += sizeof *patch + WIRE_ALIGNED((size_t)patch->size);
    }
    heard.stack = mirror + sample->mirror_offset;
    heard.state_ns[sample->state] += sample->weight_ns;
    heard.stacks++;
}

/* Empties the buffer, and returns how full it was. */
static inline size_t listen_to_all(void)
{
    struct stream *stream = &tasks.stream;
    size_t size = stream->used;

    for (size_t at = 0; at < size;) {
        const struct wire_header *header = (const void *)(stream->buffer + at);
        const struct wire_slice *slice = (const void *)header;
        const struct wire_run *run = (const void *)header;
        if (header->type == WIRE_STACK) {
            hear_stack((const void *)header);
        } else if (header->type == WIRE_SLICE) {
            heard.state_ns[slice->state] += slice->duration_ns;
            heard.marker_ns += slice->suspended ? slice->duration_ns : 0;
            heard.lost_ns += slice->stack == WIRE_SLICE_LOST ? slice->duration_ns : 0;
        } else if (header->type == WIRE_RUN) {
            assert_true(run->cpu_ns + run->slept_ns <= run->duration_ns);
            heard.marker_ns += run->duration_ns;
            heard.marker_cpu_ns += run->cpu_ns;
        }
        if (header->type < WIRE_ADVICE)
            heard.records[header->type]++;
        at += header->size;
    }
    stream->used = 0;
    return size;
}

static inline uint64_t heard_cpu_ns(void)
{
    return heard.state_ns[WIRE_STATE_USER] + heard.state_ns[WIRE_STATE_KERNEL];
}

#endif
