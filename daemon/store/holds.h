/* A writer's held records, and what the log has yet to be told about them. */
#ifndef PROFD_STORE_HOLDS_H
#define PROFD_STORE_HOLDS_H

#include "daemon/store/encoder.h"

struct store_hold {
    uint64_t id;
    size_t index;               /* in store_holds.held */
    struct store_record record; /* owns its texts and frames */
    unsigned copies;            /* of this version, in the open segment */
    bool in_log;                /* any version, in any segment */
    bool start_in_log;          /* some segment's summary reaches back to its start */
};

/* A zeroed one is empty. */
struct store_holds {
    VEC(struct store_hold *) held;
    VEC(uint64_t) released, released_before; /* in the open frame, and in the one before */
    uint64_t last_id;
};

void store_holds_put(struct store_holds *holds, struct store_hold **hold,
                     const struct store_record *record);
/* Frees the hold. True if the log knew of it, and so has been told. */
bool store_holds_release(struct store_holds *holds, struct store_hold *hold,
                         struct store_encoder *encoder);

/* Repeats the previous frame's releases in this one. Call it once for each frame, at its end. */
void store_holds_end_frame(struct store_holds *holds, struct store_encoder *encoder);
void store_holds_next_segment(struct store_holds *holds);
void store_holds_free(struct store_holds *holds);

#endif
