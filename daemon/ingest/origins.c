/* Mappings are copied and replaced without a word, so their origins last as long as the ingest. */
#include "daemon/ingest/origins.h"

enum {
    ORIGINS_MAX = 65536
};

/* NULL past the limit. */
static struct store_origin *keep(struct ingest_origins *origins, enum store_frame_kind kind,
                                 const char *name, const char *id)
{
    struct store_origin *origin = store_origin_get(origins->writer, kind, name, id);
    bool known = map_get(&origins->kept, (uintptr_t)origin);

    if (known || origins->kept.count >= ORIGINS_MAX) {
        store_origin_release(origin);
        return known ? origin : NULL;
    }
    map_put_pointer(&origins->kept, (uintptr_t)origin, origin);
    return origin;
}

void ingest_origins_begin(struct ingest_origins *origins, struct store_writer *writer,
                          struct binary_cache *cache)
{
    *origins = (struct ingest_origins){.writer = writer, .cache = cache};
    origins->truncated = keep(origins, STORE_FRAME_LABEL, STORE_LABEL_TRUNCATED, NULL);
    origins->guessed = keep(origins, STORE_FRAME_LABEL, STORE_LABEL_GUESSED, NULL);
    origins->in_kernel = keep(origins, STORE_FRAME_LABEL, STORE_LABEL_KERNEL, NULL);
    origins->not_sampled = keep(origins, STORE_FRAME_LABEL, STORE_LABEL_NOT_SAMPLED, NULL);
    origins->lost = keep(origins, STORE_FRAME_LABEL, STORE_LABEL_LOST, NULL);
    origins->unmapped = keep(origins, STORE_FRAME_UNKNOWN, "", NULL);
}

void ingest_origins_end(struct ingest_origins *origins)
{
    map_each (entry, &origins->kept)
        store_origin_release(entry->pointer);
    map_free(&origins->kept);
    map_free(&origins->wanted);
}

void ingest_origins_tag(struct ingest_origins *origins, struct space_mapping *mapping,
                        const char *path)
{
    mapping->tag = mapping->binary
                       ? keep(origins, STORE_FRAME_NATIVE, path, binary_id(mapping->binary))
                       : keep(origins, STORE_FRAME_UNKNOWN, path, NULL);
    if (!mapping->tag)
        *mapping = (struct space_mapping){
            .start = mapping->start, .end = mapping->end, .tag = origins->unmapped};
}

void ingest_origins_want(struct ingest_origins *origins, const struct space_mapping *mapping)
{
    if (map_get(&origins->wanted, (uintptr_t)mapping->tag))
        return;
    binary_cache_want(origins->cache, mapping->binary);
    map_put(&origins->wanted, (uintptr_t)mapping->tag, true);
}

void ingest_origins_want_again(struct ingest_origins *origins)
{
    map_free(&origins->wanted);
}
