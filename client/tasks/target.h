/* What a sampler is asked to record, and how. */
#ifndef PROFD_TASKS_TARGET_H
#define PROFD_TASKS_TARGET_H

#include <stdbool.h>

#include "client/os/socket.h"
#include "schema/wire.h"

/* The names of profd's own threads in a host, which no profile shows. */
#define SAMPLER_THREAD_NAME "profd-sampler"
#define SAMPLER_KEEPER_NAME "profd-keeper"

enum {
    SAMPLER_RATE_DEFAULT = 1000,
    SAMPLER_RATE_MAX = 10000,
    SAMPLER_STACK_DEFAULT = 16 << 10,
    SAMPLER_STACK_MIN = 512,
    SAMPLER_STACK_MAX = 64 << 10,
    SAMPLER_GLOBS_SIZE = 1024,
    SAMPLER_MESSAGE_SIZE = 320,
};

struct sampler_settings {
    char socket_path[OS_SOCKET_PATH_SIZE];
    char recording[WIRE_ID_SIZE];
    char name[WIRE_NAME_SIZE];
    char skip_globs[SAMPLER_GLOBS_SIZE]; /* separated by commas; a backslash escapes one */
    uint32_t rate_hz, stack_bytes;
    uint32_t heap_bytes; /* between samples of the heap; 0 for none */
    uint32_t engine;     /* enum profd_engine, or enum settings_engine */
    bool rate_is_default, cpu_time, no_switches, no_waits, no_scripts;
    bool removes_perf_maps; /* they were written for this recording alone */
    bool keeps_switches;    /* it never backs off from following each one */
};

struct sampler_target {
    pid_t pid;
    const pid_t *others; /* to be recorded beside it; 0 ends them. Borrowed, and may be NULL */
    enum wire_engine engine;
    bool inside;      /* the caller is a thread of the target */
    bool before_exec; /* it is the caller's child, held back: recording starts with its next exec */
    bool adopts_orphans; /* the caller is a subreaper, so its other children are the target's */
    pid_t own_tids[2];   /* threads and processes of profd's, which are left out */
};

static inline bool sampler_target_names(const struct sampler_target *target, pid_t pid)
{
    for (const pid_t *other = target->others; other && *other; other++)
        if (*other == pid)
            return true;
    return pid == target->pid;
}

static inline uint64_t sampler_interval_ns(const struct sampler_settings *settings)
{
    return 1000000000u / settings->rate_hz;
}

/* How much stack to copy with a sample at first. */
static inline uint32_t sampler_stack_bytes(const struct sampler_settings *settings)
{
    uint32_t bytes = settings->stack_bytes;
    return (bytes < WIRE_SAMPLE_STACK_MAX ? bytes : WIRE_SAMPLE_STACK_MAX) / 8 * 8;
}

#endif
