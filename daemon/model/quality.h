/* How far a profile can be trusted, and what to say when its figures are poor. */
#ifndef PROFD_MODEL_QUALITY_H
#define PROFD_MODEL_QUALITY_H

#include <jansson.h>
#include <stdbool.h>

#include "daemon/model/explained.h"
#include "daemon/store/record.h"
#include "daemon/unwind/truncation.h"

enum {
    QUALITY_WARNINGS_MAX = 16,
    QUALITY_WARNING_SIZE = 512,
};

/* Owns nothing, so it may be copied. */
struct quality {
    enum wire_engine engines[WIRE_ENGINE_COUNT]; /* as they were met; NONE ends them */
    bool default_rate;                           /* nobody asked for the interval */
    uint64_t interval_ns;
    uint64_t duration_ns;
    uint64_t figures[STORE_QUALITY_COUNT];  /* by enum store_figure */
    uint64_t running_samples;               /* of running threads */
    uint64_t sampled_ns;                    /* the CPU time that those stand for */
    struct explained cpu, wait;             /* User and Kernel time; all other */
    uint64_t gap_ns;                        /* in which nothing was recorded */
    uint64_t truncations[TRUNCATION_COUNT]; /* samples and sleeps whose stack was cut, by cause */
    bool deadlocked;                        /* threads waited for each other in a cycle */
    bool damaged; /* something that was recorded is missing from the log */
    /* Those that came as text. Past the limit they are only counted. */
    char warnings[QUALITY_WARNINGS_MAX][QUALITY_WARNING_SIZE];
    size_t warning_count;
};

/* Takes a store_engine_name. */
void quality_add_engine(struct quality *quality, const char *name);
/* Give each text once. It is valid UTF-8. */
void quality_add_warning(struct quality *quality, const char *text);

/* Samples for each second of the CPU time that they stand for; 0 if there are none. */
double quality_rate_hz(const struct quality *quality);

/* An object of figures, with times in milliseconds. */
json_t *quality_json_new(const struct quality *quality);

/* An array of sentences, each on something poor and what to do about it. Empty if all is well. */
json_t *quality_warnings_new(const struct quality *quality);

#endif
