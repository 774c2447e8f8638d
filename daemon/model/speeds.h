/* How fast the target's CPUs ran, over time. A zeroed one is empty. */
#ifndef PROFD_MODEL_SPEEDS_H
#define PROFD_MODEL_SPEEDS_H

#include "daemon/base/vec.h"
#include "daemon/model/window.h"

struct model_speeds {
    struct model_speed {
        uint64_t time_ns;
        double sum; /* its own speed; once finished, with those of all before it */
    } * items;
    size_t count, capacity;
};

void speeds_add(struct model_speeds *speeds, struct window window, const struct store_event *event);
void speeds_finish(struct model_speeds *speeds);

/* The mean in and around that time, in rounds of the yardstick a millisecond; 0 if unmeasured. */
double speeds_during(const struct model_speeds *speeds, uint64_t start_ns, uint64_t duration_ns);

#endif
