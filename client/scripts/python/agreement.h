/* Which frames of a running thread were surely there between two copies of them. */
#ifndef PROFD_SCRIPTS_PYTHON_AGREEMENT_H
#define PROFD_SCRIPTS_PYTHON_AGREEMENT_H

#include "client/scripts/python/frames.h"
#include "client/scripts/snapshot.h"

enum {
    PYTHON_LINK_SLOTS = 509
};

/* What the readings of one thread have taught. A zeroed one knows nothing. */
struct python_history {
    struct script_plan plan;
    struct python_link {
        uint64_t frame, caller;
        uint16_t readings, changes; /* between the two copies */
        bool is_shared;             /* it has had another caller */
    } links[PYTHON_LINK_SLOTS];
};

/* How many of the frames `after`, from the root. One whose line is not certain loses it. */
size_t python_count_agreed(const struct python_layout *layout, struct python_history *history,
                           const struct python_stack *before, struct python_stack *after);

#endif
