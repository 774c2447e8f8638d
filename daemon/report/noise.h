/* How far a figure may move between runs of one program, for no reason but chance. */
#ifndef PROFD_REPORT_NOISE_H
#define PROFD_REPORT_NOISE_H

#include <stddef.h>

/* One figure in one run. */
struct noise_run {
    double amount;
    double variance; /* that sampling gives it */
    double slack;    /* how much of it may be a wait for a thread that had no core */
    double speed;    /* of the machine meanwhile; 0 if it was not measured. With it, times are ms */
};

struct noise_runs {
    const struct noise_run *items;
    size_t count; /* at least 1 */
};

double noise_mean(struct noise_runs runs);

struct noise_verdict {
    double certainty; /* the difference of the means, as a multiple of what chance explains */
    double growth;    /* the least that the machine's speed leaves of it: 1 for twice as much */
};

/* `share` is the figure's part of the whole, from 0 to 1. docs/ci.md gives the method. */
struct noise_verdict noise_judge(struct noise_runs before, struct noise_runs after, double share);

#endif
