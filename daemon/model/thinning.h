/*
 * Chooses which markers go. It halves the most numerous kinds and names first, so that a rare zone
 * survives beside millions of others, and picks by a hash, so that no rhythm can alias.
 */
#ifndef PROFD_MODEL_THINNING_H
#define PROFD_MODEL_THINNING_H

#include "daemon/model/model.h"

struct thinning_group {
    size_t kept;
    unsigned halvings;
};

/* A zeroed one keeps all. */
struct thinning {
    VEC(struct thinning_group) groups;
    struct map group_of;
};

/* Whether to keep a marker. If so, it is counted. */
bool thinning_keeps(struct thinning *thinning, const struct model_marker *marker, uint32_t tid);

/* Aims at half of max_count, and starts the count afresh: ask again about each that was kept. */
void thinning_halve(struct thinning *thinning, size_t max_count);

void thinning_free(struct thinning *thinning);

#endif
