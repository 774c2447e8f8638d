/* How far a figure may move between runs of one program, for no reason but chance. */
#ifndef PROFD_REPORT_NOISE_H
#define PROFD_REPORT_NOISE_H

#include <stddef.h>

/* One figure in one run. */
struct noise_run {
    double amount;
    double variance; /* that sampling gives it */
    double slack;    /* how much of it may be a wait for a thread that had no core */
};

struct noise_runs {
    const struct noise_run *items;
    size_t count; /* at least 1 */
};

double noise_mean(struct noise_runs runs);

/*
 * The greatest difference of the means that chance explains. `share` is the figure's part of the
 * whole, from 0 to 1. docs/ci.md gives the method.
 */
double noise_bound(struct noise_runs before, struct noise_runs after, double share);

#endif
