/* A writer's origins. */
#include "daemon/store/origin.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "daemon/base/memory.h"

static uint64_t hash_of(const char *text)
{
    return crc32_z(0, (const Bytef *)text, strlen(text));
}

struct store_origin *store_origin_pool_get(struct map *pool, enum store_frame_kind kind,
                                           const char *name, const char *id)
{
    name = name ? name : "";
    id = id ? id : "";
    uint64_t hash = hash_of(name) << 32 | hash_of(id);
    struct store_origin *first = map_get_pointer(pool, hash);
    for (struct store_origin *origin = first; origin; origin = origin->next)
        if (origin->kind == kind && !strcmp(origin->name, name) && !strcmp(origin->id, id))
            return store_origin_retain(origin);

    struct store_origin *origin = memory_new(sizeof *origin);
    *origin = (struct store_origin){.kind = kind,
                                    .name = memory_copy(name, strlen(name)),
                                    .id = memory_copy(id, strlen(id)),
                                    .references = 1,
                                    .pool = pool,
                                    .hash = hash,
                                    .next = first};
    map_put_pointer(pool, hash, origin);
    return origin;
}

struct store_origin *store_origin_retain(struct store_origin *origin)
{
    origin->references++;
    return origin;
}

static void leave_pool(struct store_origin *origin)
{
    struct store_origin *first = map_get_pointer(origin->pool, origin->hash);
    struct store_origin **link = &first;
    while (*link && *link != origin)
        link = &(*link)->next;
    *link = origin->next;
    if (first)
        map_put_pointer(origin->pool, origin->hash, first);
    else
        map_remove(origin->pool, origin->hash);
}

void store_origin_release(struct store_origin *origin)
{
    if (!origin || --origin->references)
        return;
    if (origin->pool)
        leave_pool(origin);
    free(origin->name);
    free(origin->id);
    free(origin);
}

void store_origin_pool_free(struct map *pool)
{
    map_each (entry, pool)
        for (struct store_origin *origin = entry->pointer; origin; origin = origin->next)
            origin->pool = NULL;
    map_free(pool);
}
