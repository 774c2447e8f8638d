/* The zones of several runs of one command, summed by name and run. */
#ifndef PROFD_MODEL_STAT_H
#define PROFD_MODEL_STAT_H

#include "daemon/base/intern.h"
#include "daemon/store/reader.h"

/* Reading counters takes time, so times come from plain runs and counters from counted ones. */
enum stat_mode {
    STAT_PLAIN,
    STAT_COUNTED,
    STAT_SAMPLED, /* in place of counted ones, if there are no zones */
    STAT_MODES
};

/* One zone's sums in one run. Where a zone lies inside itself, only the outermost adds time. */
struct stat_sums {
    uint64_t count, total_ns, longest_ns, unfinished;
    uint64_t counted_ns; /* the wall time of those that had counters */
    uint64_t counters[STORE_COUNTER_COUNT];
    uint32_t asked, missing; /* a bit for each counter, as in STORE_ZONE_ASKED */
};

struct stat_run {
    enum stat_mode mode;
    struct store_span life; /* from the first process's start to the last one's end */
    uint64_t lost, unmatched_ends;
    uint64_t cpu_ns,
        peak_bytes; /* the log gives the most that it saw; the caller may know better */
    VEC(struct stat_sums) zones; /* by the number of the name; those at the end may be absent */
};

/* A zeroed one is empty. */
struct stat_runs {
    struct intern names;
    VEC(struct stat_run) runs;
};

/* Reads the recording in a folder as one more run. */
int stat_add_run(struct stat_runs *stat, const char *folder, enum stat_mode mode,
                 struct error *error);
void stat_free(struct stat_runs *stat);

/* Zeros if the zone did not occur in that run. */
struct stat_sums stat_sums_of(const struct stat_run *run, size_t zone);

enum stat_measure {
    STAT_COUNT,
    STAT_TOTAL_NS,
    STAT_LONGEST_NS,
    STAT_SHARE,    /* of the run's wall time; several threads can take it past 1 */
    STAT_COUNTERS, /* the first of STORE_COUNTER_COUNT */
    STAT_MEASURES = STAT_COUNTERS + STORE_COUNTER_COUNT,
    STAT_COUNTED_NS = STAT_MEASURES, /* only for checking the others */
};

struct stat_spread {
    enum {
        STAT_KNOWN,
        STAT_NOT_ASKED,
        STAT_UNAVAILABLE,
    } state;
    double min, median, max;
};

struct stat_spread stat_spread_of(const struct stat_runs *stat, size_t zone,
                                  enum stat_measure measure);

enum stat_whole {
    STAT_WALL_NS,
    STAT_CPU_NS,
    STAT_PEAK_BYTES, /* resident, in the largest process */
    STAT_WHOLES
};

/* Of the plain runs. */
struct stat_spread stat_whole_of(const struct stat_runs *stat, enum stat_whole figure);

typedef VEC(double) stat_values;

/* Frees the values. */
struct stat_spread stat_spread_take(stat_values *values);

#endif
