/*
 * Times every so many of a thread's page faults, from the event that begins one to the event that
 * ends it. Each stands for those that were passed over.
 */
#ifndef PROFD_ENGINES_PERF_CALLERS_FAULTS_H
#define PROFD_ENGINES_PERF_CALLERS_FAULTS_H

#include "client/engines/perf/callers/trap.h"

struct faults {
    struct trap trap;
    bool is_open;
    uint64_t begun_entries, begun_cpu_ns, firing_ns; /* of the last beginning on record */
    uint64_t weighed_exits;
};

/* Where they cannot be had, it stays closed and gives none. */
void faults_open(struct faults *faults, pid_t tid, uint32_t stack_bytes);
void faults_close(struct faults *faults);

/* Takes the next fault, with its weight. `room` is as for trap_take. */
bool faults_take(struct faults *faults, void *room, struct trap_firing *firing);

#endif
