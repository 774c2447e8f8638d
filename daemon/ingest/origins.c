/* Mappings are copied and replaced without a word, so their origins last as long as the ingest. */
#include "daemon/ingest/origins.h"

#include <stdlib.h>

#include "daemon/base/memory.h"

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
                          struct binary_cache *cache, const struct ingest_options *options)
{
    *origins = (struct ingest_origins){.writer = writer, .cache = cache, .options = options};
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
    map_each (entry, &origins->uses) {
        map_free(&((struct ingest_use *)entry->pointer)->addresses);
        free(entry->pointer);
    }
    map_free(&origins->uses);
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

static struct ingest_use *use_of(struct ingest_origins *origins,
                                 const struct space_mapping *mapping)
{
    const struct ingest_options *options = origins->options;
    struct ingest_use *use = map_get_pointer(&origins->uses, (uintptr_t)mapping->tag);

    if (!use) {
        use = memory_new(sizeof *use);
        use->is_named = options->on_binary && options->on_binary(options->context, mapping->binary);
        map_put_pointer(&origins->uses, (uintptr_t)mapping->tag, use);
    }
    return use;
}

void ingest_origins_want(struct ingest_origins *origins, const struct space_mapping *mapping,
                         uint64_t address)
{
    if (origins->last_tag != mapping->tag) {
        origins->last_tag = mapping->tag;
        origins->last_use = use_of(origins, mapping);
    }
    struct ingest_use *use = origins->last_use;

    if (!use->is_named && !use->is_wanted) {
        binary_cache_want(origins->cache, mapping->binary);
        use->is_wanted = true;
    } else if (use->is_named && !map_get(&use->addresses, address)) {
        origins->options->on_address(origins->options->context, mapping->binary, address);
        map_put(&use->addresses, address, true);
    }
}

void ingest_origins_want_again(struct ingest_origins *origins)
{
    map_each (entry, &origins->uses)
        ((struct ingest_use *)entry->pointer)->is_wanted = false;
}
