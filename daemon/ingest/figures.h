/* The quality figures of a recording, as they build up. A zeroed one is empty. */
#ifndef PROFD_INGEST_FIGURES_H
#define PROFD_INGEST_FIGURES_H

#include "daemon/store/writer.h"

struct ingest_figures {
    uint64_t totals[STORE_QUALITY_COUNT]; /* by enum store_figure; add to the counts directly */
    uint64_t true_cpu_ns, sampler_cpu_ns, own_cpu_ns;
    enum wire_engine engine;
    bool default_rate;
    uint64_t stored[STORE_QUALITY_COUNT];
};

/* Adds what a sampler's totals have grown by. */
void ingest_figures_add(struct ingest_figures *figures, const struct wire_hello *hello,
                        const struct wire_quality *before, const struct wire_quality *now);

/* Appends what has been added since the last time. */
void ingest_figures_store(struct ingest_figures *figures, struct store_writer *writer,
                          uint64_t time_ns);

#endif
