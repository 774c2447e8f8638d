/* A writer's origins: one counted object for each distinct place that frames come from. */
#ifndef PROFD_STORE_ORIGIN_H
#define PROFD_STORE_ORIGIN_H

#include "daemon/base/map.h"
#include "daemon/store/writer.h"

struct store_origin {
    enum store_frame_kind kind;
    char *name, *id; /* id is a binary's, a source file, or "" */
    size_t references;
    struct map *pool; /* NULL once its writer is closed */
    uint64_t hash;
    struct store_origin *next; /* with the same hash */

    /* The dictionary's, for the open segment. */
    uint32_t number, stamp;
    struct map frames; /* by address */
};

struct store_origin *store_origin_pool_get(struct map *pool, enum store_frame_kind kind,
                                           const char *name, const char *id);
/* Origins that are still referred to can be released afterwards. */
void store_origin_pool_free(struct map *pool);

#endif
