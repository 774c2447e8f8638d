/* profd's client library: profile this process from inside it. */
#ifndef PROFD_H
#define PROFD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFD_API __attribute__((visibility("default")))

enum profd_engine {
    PROFD_ENGINE_AUTO = 0, /* perf events, or the timer where they are refused */
    PROFD_ENGINE_PERF = 1,
    PROFD_ENGINE_TIMER = 2
};

/* A field left at zero takes its PROFD_* variable, or else its default. */
struct profd_options {
    uint32_t size;            /* of this struct, so that it can grow: use PROFD_OPTIONS_INIT */
    uint32_t rate_hz;         /* 1 to 10000; default 1000 */
    uint32_t stack_bytes;     /* copied with each sample at first; default 16384 */
    uint32_t engine;          /* enum profd_engine */
    const char *name;         /* of the recording; default: the program's */
    const char *skip_threads; /* globs, separated by commas */
    const char *socket_path;
    bool cpu_time;    /* write threadCPUDelta */
    bool dormant;     /* record nothing until `profd attach` asks */
    bool no_switches; /* find thread states by polling: cheaper for a switch-bound program */
};

#define PROFD_OPTIONS_INIT .size = sizeof(struct profd_options)

/*
 * Starts profiling every thread, present and future. NULL takes the defaults. With no daemon
 * there it succeeds, and recording begins when one appears. Returns 0, -EALREADY, -EINVAL for a
 * bad option, or the negative errno of an engine that was refused.
 */
PROFD_API int profd_start(const struct profd_options *options);

/* Sends what is left and stops. It waits for a stalled daemon for 250 ms at the most. */
PROFD_API void profd_stop(void);

/* Why the last profd_start failed and what to do about it, or "". */
PROFD_API const char *profd_error(void);

#ifdef __cplusplus
}
#endif

#endif
