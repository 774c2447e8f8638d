/* The samples of a pprof profile, and the ways to make them fewer while keeping their shares. */
#ifndef PROFD_EXPORT_PPROF_ROWS_H
#define PROFD_EXPORT_PPROF_ROWS_H

#include "daemon/export/job.h"
#include "daemon/model/metrics.h"
#include "daemon/model/names.h"

struct pprof_row {
    struct names *names; /* of its recording */
    uint32_t stack;      /* once merged, a path */
    uint32_t process, thread, zone;
    uint32_t pid, tid; /* 0 once merged */
    uint8_t state, wait;
    uint32_t recording; /* its place among the recordings */
    uint32_t rank;      /* of its path, in the order of the call tree */
    uint32_t columns;   /* a bit for each metric that it has some of */
    size_t first_value;
};

/* A vector: the vec_* macros apply. */
struct pprof_rows {
    struct pprof_row *items;
    size_t count, capacity;
    const struct metric *metrics[32];
    size_t width;         /* how many metrics there are */
    VEC(uint64_t) values; /* for each row, one of each metric */
    bool merged;
};

static inline uint64_t *pprof_rows_values(const struct pprof_rows *rows,
                                          const struct pprof_row *row)
{
    return rows->values.items + row->first_value;
}

/* No rows yet, and the metrics that the export is to have. */
struct pprof_rows pprof_rows_of(const struct export *export);

/* A row for each stack, state, kind of wait and zone of the thread. */
void pprof_rows_add(struct pprof_rows *rows, struct names *names, uint32_t recording,
                    const struct model_process *process, const struct model_thread *thread);

/* Adds up the rows that differ only in lines, addresses, pid or tid. */
void pprof_rows_merge(struct pprof_rows *rows);

/* Picks at most `most` of the merged rows, weighted to stand for them all. */
void pprof_rows_thin(const struct pprof_rows *rows, size_t most, struct pprof_rows *picked);

/* Leaves it empty and usable. */
void pprof_rows_free(struct pprof_rows *rows);

#endif
