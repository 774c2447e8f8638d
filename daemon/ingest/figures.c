/* The quality figures of a recording, as they build up. */
#include "daemon/ingest/figures.h"

#include <string.h>

static uint64_t growth(uint64_t before, uint64_t now)
{
    return now > before ? now - before : 0;
}

void ingest_figures_add(struct ingest_figures *figures, const struct wire_hello *hello,
                        const struct wire_quality *before, const struct wire_quality *now)
{
    figures->totals[STORE_QUALITY_SAMPLES_LOST] += growth(before->samples_lost, now->samples_lost);
    figures->totals[STORE_QUALITY_RECORDS_LOST] += growth(before->records_lost, now->records_lost);
    figures->totals[STORE_QUALITY_SWITCHES] += growth(before->switches, now->switches);
    figures->sampler_cpu_ns += growth(before->own_cpu_ns, now->own_cpu_ns);
    if (now->engine != WIRE_ENGINE_NONE) {
        figures->engine = now->engine;
        figures->default_rate = hello->flags & WIRE_HELLO_DEFAULT_RATE;
    }
}

void ingest_figures_store(struct ingest_figures *figures, struct store_writer *writer,
                          uint64_t time_ns)
{
    struct store_record record = {
        .type = STORE_QUALITY,
        .time_ns = time_ns,
        .values[STORE_QUALITY_DEFAULT_RATE] = figures->default_rate,
        .texts[STORE_QUALITY_ENGINE] = store_engine_name(figures->engine),
    };

    figures->totals[STORE_QUALITY_TRUE_CPU_US] = figures->true_cpu_ns / 1000;
    figures->totals[STORE_QUALITY_SAMPLER_CPU_US] = figures->sampler_cpu_ns / 1000;
    figures->totals[STORE_QUALITY_INGEST_CPU_US] = figures->own_cpu_ns / 1000;
    if (!time_ns || memcmp(figures->totals, figures->stored, sizeof figures->totals) == 0)
        return;
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        record.values[i] = figures->totals[i] - figures->stored[i];
    memcpy(figures->stored, figures->totals, sizeof figures->stored);
    store_append(writer, &record);
}
