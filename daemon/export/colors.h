/*
 * Gives each node of the call tree one state, as its colour. The viewer takes a sample's state from
 * its leaf, and draws a node grey unless all its frames agree. So a sample whose state is not its
 * leaf's colour gets one more frame, such as [preempted].
 */
#ifndef PROFD_EXPORT_COLORS_H
#define PROFD_EXPORT_COLORS_H

#include "daemon/model/names.h"

struct colors {
    uint32_t state_frames[WIRE_STATE_COUNT]; /* the model's */
    uint8_t *of_path;                        /* an enum wire_state */
};

/* Adds the states' frames to the model, so call it before names_new. */
void colors_add_frames(struct colors *colors, struct model *model);
void colors_choose(struct colors *colors, struct names *names);
void colors_free(struct colors *colors);

#endif
