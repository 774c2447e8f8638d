/* What threads were doing during some spans of time. */
#ifndef PROFD_REPORT_ACTIVITIES_H
#define PROFD_REPORT_ACTIVITIES_H

#include "daemon/report/section.h"

/*
 * A sample is exact about one moment, and the time that it stands for may lie on the far side of a
 * sleep. So it counts whole where that moment is, unless the samples are too few for that.
 * A zeroed one is empty.
 */
struct activities {
    struct tally by_overlap, by_moment; /* by path, state and a place in `subjects` */
    struct tally subjects;              /* by tid and cause; the sum is the thread's name */
    uint64_t examined_ns, samples;
};

void activities_add(struct activities *activities, struct names *names,
                    const struct model_thread *thread, uint64_t from_ns, uint64_t to_ns);

/* The longest few, as an array. It frees the activities. */
json_t *activities_take(struct activities *activities, const struct names *names, size_t top);

/* One of that array, such as "Idle (timer) in usleep < main". */
char *activity_words_new(json_t *activity);

#endif
