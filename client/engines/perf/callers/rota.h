/*
 * Which site a thread's next trap tests, and what a catch there weighs. A catch stands for the CPU
 * time since that site was last tested, so a site may be tested as seldom as suits it. The next
 * test waits out the site's patience whatever this one finds, or it would keep step with the calls.
 */
#ifndef PROFD_ENGINES_PERF_CALLERS_ROTA_H
#define PROFD_ENGINES_PERF_CALLERS_ROTA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ROTA_SITES_MAX = 32
};

/* A zeroed one is a site that the thread has not tested. */
struct rota_site {
    uint64_t tested_ns;
    uint64_t patience_ns; /* longer than its calls */
    uint64_t idle_ns;     /* for which traps have waited here since the thread last came by */
    float tests, catches;
};

/* A zeroed one is ready. All times are the thread's CPU time. */
struct rota {
    uint64_t seen_cpu_ns, seen_kernel_ns;
    float cpu_ns, kernel_ns, caught_ns; /* of late */
    uint64_t in_user_ns;                /* when it was last seen in user code */
    uint64_t absence_ns; /* the longest recent time between two such: no call was longer */
    struct rota_site sites[ROTA_SITES_MAX];
};

/* Takes the thread's totals. */
void rota_follow(struct rota *rota, uint64_t cpu_ns, uint64_t kernel_ns);

void rota_see_in_user(struct rota *rota, uint64_t cpu_ns);

/* Shares of its recent CPU time: that in the kernel, and the part of it that nothing has caught. */
float rota_kernel_share(const struct rota *rota);
float rota_uncaught_share(const struct rota *rota);

/* The one that is most overdue among the first `count`. */
size_t rota_choose(struct rota *rota, size_t count, uint64_t cpu_ns);

/* For how long a trap must wait there before its silence means that the thread was elsewhere. */
uint64_t rota_patience_ns(const struct rota *rota, size_t site);

enum rota_outcome {
    ROTA_CAUGHT,
    ROTA_PASSED, /* the thread was elsewhere, and came by later */
    ROTA_IDLE,
};

/* Of a trap that was armed at cpu_ns, and had its outcome latency_ns later. Gives its weight. */
uint64_t rota_record(struct rota *rota, size_t site, uint64_t cpu_ns, enum rota_outcome outcome,
                     uint64_t latency_ns);

/* The thread was seen to come from there. */
void rota_revive(struct rota *rota, size_t site, uint64_t cpu_ns);

#endif
