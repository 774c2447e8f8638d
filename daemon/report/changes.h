/* One list of several reports, matched by name, with what noise explains of each change. */
#ifndef PROFD_REPORT_CHANGES_H
#define PROFD_REPORT_CHANGES_H

#include "daemon/report/diff.h"
#include "daemon/report/noise.h"
#include "daemon/report/section.h"

/* Figures are means over the runs of a side. */
struct change {
    const char *name;
    double amount[DIFF_SIDES], share[DIFF_SIDES];
    double size;   /* what it is ranked by */
    double growth; /* without preemption: 1 for twice as much, infinite if it is new */
    double weight; /* that difference, as a part of the whole run */
    struct noise_verdict beyond_noise;
    bool is_own;            /* a function of the program itself */
    bool is_moved;          /* new, beside others that are gone, as after a renaming */
    struct noise_run *runs; /* those before, then those after */
};

struct changes {
    VEC(struct change) list; /* greatest first */
    struct intern names;
};

/* The states of all threads, which no section lists. */
extern const struct report_ranking changes_of_states;

static inline const struct metric_unit *changes_unit(const struct report_ranking *ranking)
{
    return ranking->metric ? ranking->metric->unit : &metric_nanoseconds;
}

struct changes changes_new(const struct diff_input *input, const struct report_ranking *ranking);
void changes_free(struct changes *changes);

#endif
