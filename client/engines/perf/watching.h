/* The perf engine's state, and how it keeps events on every thread. */
#ifndef PROFD_ENGINES_PERF_WATCHING_H
#define PROFD_ENGINES_PERF_WATCHING_H

#include "client/engines/perf/backoff.h"
#include "client/engines/perf/events.h"
#include "client/engines/perf/pace.h"
#include "client/engines/perf/records.h"

enum {
    PERF_RECORD_OVERHEAD = 256
};

/* At tasks->engine_data. */
struct perf {
    struct perf_records records;
    struct perf_events events;
    struct perf_pace pace;
    struct backoff backoff;
    struct callers callers;
    int failure; /* the first reason why a living thread could not be watched */
    uint64_t replacing_since_ns, drained_ns;
    bool warned_of_gaps, warned_of_switches;
    struct perf_rings rings;
};

void perf_watch(struct tasks *tasks, pid_t tid);
void perf_before_thread(struct tasks *tasks, pid_t tid);
void perf_watch_all(struct tasks *tasks);

void perf_drain(struct tasks *tasks, uint64_t now_ns);

/* Those that suit the present events. */
struct ledger_rules perf_rules(const struct tasks *tasks);

/* Gives every thread new events, and then closes the old. False if the old had to stay. */
bool perf_replace_events(struct tasks *tasks, struct perf_sampling sampling);

#endif
