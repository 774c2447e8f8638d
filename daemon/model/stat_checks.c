/* Compares each zone's CPU time, wall time and cycles, and looks for unpaired begins and ends. */
#include "daemon/model/stat_checks.h"

#include <inttypes.h>

#include "daemon/base/clock.h"

/* Below this, a zone's time is mostly that of reading its counters. */
#define NOISE_NS ((double)CLOCK_MS)
#define TOLERANCE 0.1
#define SLOWEST_GHZ 0.4
#define FASTEST_GHZ 7.0

#define warn(warnings, ...) json_array_append_new(warnings, json_sprintf(__VA_ARGS__))

static double median_of(const struct stat_runs *stat, size_t zone, enum stat_measure measure)
{
    struct stat_spread spread = stat_spread_of(stat, zone, measure);
    return spread.state == STAT_KNOWN ? spread.median : -1;
}

static void check_counters(const struct stat_runs *stat, size_t zone, bool whole_process,
                           json_t *warnings)
{
    const char *name = stat->names.texts.items[zone];
    double wall_ns = median_of(stat, zone, STAT_COUNTED_NS);
    double plain_ns = median_of(stat, zone, STAT_TOTAL_NS);
    double cpu_ns = median_of(stat, zone, STAT_COUNTERS + STORE_COUNTER_CPU_NS);
    double cycles = median_of(stat, zone, STAT_COUNTERS + STORE_COUNTER_CYCLES);

    if (wall_ns < NOISE_NS)
        return;
    if (plain_ns > 0 && wall_ns > 2 * plain_ns)
        warn(warnings,
             "\"%s\" took %.1f times as long with counters on, so they include the cost of "
             "reading them; count fewer, longer zones",
             name, wall_ns / plain_ns);
    if (cpu_ns < 0)
        return;
    if (cpu_ns < wall_ns * (1 - TOLERANCE))
        warn(
            warnings,
            "\"%s\" was on a CPU for %.0f%% of its wall time: it slept, or other work took the CPU",
            name, 100 * cpu_ns / wall_ns);
    if (!whole_process && cpu_ns > wall_ns * (1 + TOLERANCE))
        warn(warnings, "\"%s\" has %.0f%% of its wall time as CPU time: one of the clocks is wrong",
             name, 100 * cpu_ns / wall_ns);
    if (cycles >= 0 && (cycles < cpu_ns * SLOWEST_GHZ || cycles > cpu_ns * FASTEST_GHZ))
        warn(warnings,
             "the cycles and the CPU time of \"%s\" make %.2f GHz: it ran mostly in the kernel, "
             "where cycles are not counted, or the counter is wrong",
             name, cycles / cpu_ns);
}

json_t *stat_warnings_new(const struct stat_runs *stat)
{
    json_t *warnings = json_array();
    uint64_t lost = 0, unmatched_ends = 0;

    vec_each (run, &stat->runs) {
        lost += run->lost;
        unmatched_ends += run->unmatched_ends;
    }
    if (lost)
        warn(warnings, "%" PRIu64 " events were dropped, so counts and totals are too low", lost);
    if (unmatched_ends)
        warn(warnings, "%" PRIu64 " ends had no begin", unmatched_ends);
    for (size_t zone = 0; zone < stat->names.texts.count; zone++) {
        uint64_t unfinished = 0;
        uint32_t asked = 0;
        vec_each (run, &stat->runs) {
            unfinished += stat_sums_of(run, zone).unfinished;
            asked |= stat_sums_of(run, zone).asked;
        }
        if (unfinished)
            warn(warnings, "%" PRIu64 " begins of \"%s\" had no end, and are left out", unfinished,
                 stat->names.texts.items[zone]);
        check_counters(stat, zone, asked >> STORE_COUNTER_WHOLE_PROCESS & 1, warnings);
    }
    return warnings;
}
