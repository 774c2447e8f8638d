/* Lays a thread's slices out as the viewer's rows, within a budget. */
#ifndef PROFD_EXPORT_ROWS_H
#define PROFD_EXPORT_ROWS_H

#include "daemon/model/model.h"

enum {
    ROWS_BUDGET = 2000000
};

struct rows_plan {
    uint64_t interval_ns; /* what a row of weight 1 stands for */
    uint64_t sleep_rows;  /* the most that one sleep gets; 0 for no limit */
    bool weighted;        /* the format has weights, so folding loses nothing */
    bool folded;          /* some sleep has fewer rows than intervals */
    uint64_t end_ns;
};

/* Folds long sleeps, and then lengthens the interval, until the model's rows fit. */
struct rows_plan rows_plan(const struct model *model, size_t budget, bool weighted);

struct row {
    uint64_t time_ns; /* whole microseconds */
    uint64_t weight;  /* in intervals; 0 at the edge of a gap */
    uint64_t cpu_ns;  /* of a running row */
    uint32_t stack;   /* 0 at the edge of a gap */
    uint8_t state;
    uint8_t wait; /* of a sleep: enum wait_kind */
};

struct rows {
    struct row *items;
    size_t count, capacity;
};

/* Replaces the rows with those of a thread. */
void rows_make(struct rows *rows, const struct rows_plan *plan, const struct model_thread *thread);

#endif
