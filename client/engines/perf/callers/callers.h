/*
 * Finds the callers of kernel time, of which an ordinary user gets no samples. It sets traps for
 * the threads that spend time there, and sends what they catch.
 */
#ifndef PROFD_ENGINES_PERF_CALLERS_CALLERS_H
#define PROFD_ENGINES_PERF_CALLERS_CALLERS_H

#include "client/engines/perf/callers/faults.h"
#include "client/engines/perf/callers/rota.h"
#include "client/engines/perf/callers/search.h"
#include "client/tasks/tasks.h"

enum {
    CALLERS_WATCHES_MAX = 64,
    CALLERS_RESERVE_BYTES = 512 << 10, /* of locked memory, which the engine's rings must leave */
};

/* At the engine_data of each process. A zeroed one knows no site. */
struct callers_process {
    struct callers_site {
        uint64_t address, used_ns;
    } sites[ROTA_SITES_MAX];
    size_t count;
    struct search search;
};

/* At the start of the engine_data of each thread. */
struct callers_thread {
    struct rota rota;
    struct callers_watch *watch; /* NULL unless it has one */
    uint64_t left_ns;            /* when it last left a CPU, and which */
    int left_cpu;
    uint32_t switches; /* since the rota last followed it */
};

struct callers_watch {
    struct thread *thread; /* NULL if it is free */
    struct trap trap;
    struct faults faults;
    size_t site;                       /* ROTA_SITES_MAX for a search */
    uint64_t patience_ns;              /* in CPU time, like the next two */
    uint64_t armed_cpu_ns, due_cpu_ns; /* the second is for the next arming */
    uint64_t retry_cpu_ns;             /* after a trap could not be set */
    uint64_t active_ns;                /* when it was last armed, or given to the thread */
    uint64_t fault_ns;                 /* when one was last caught */
    uint32_t turns;
    bool is_armed, may_be_off_cpu;
};

/* A zeroed one is ready. */
struct callers {
    struct callers_watch watches[CALLERS_WATCHES_MAX];
    size_t count;
    uint64_t retry_ns;
    int fault_fds[2];
    bool has_begun, has_noted;
    struct search_files files;
};

/* Takes each sample in user code, whose registers may still point to the site of a call. */
void callers_saw_sample(struct thread *thread, const struct wire_stack *sample);

/* Call it just after the rings were drained, at now_ns. Returns when it is next due. */
uint64_t callers_tend(struct callers *callers, struct tasks *tasks, uint64_t now_ns);

void callers_release_all(struct callers *callers, struct tasks *tasks);
void callers_forget_thread(struct callers *callers, struct tasks *tasks, struct thread *thread);
void callers_forget_program(struct callers *callers, struct tasks *tasks, struct process *process);
void callers_end(struct callers *callers);

#endif
