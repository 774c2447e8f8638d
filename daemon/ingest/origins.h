/* The origins that last as long as an ingest: those of labels, and those of mappings. */
#ifndef PROFD_INGEST_ORIGINS_H
#define PROFD_INGEST_ORIGINS_H

#include "daemon/base/map.h"
#include "daemon/binary/cache.h"
#include "daemon/ingest/options.h"
#include "daemon/store/writer.h"
#include "daemon/unwind/space.h"

struct ingest_use {
    bool is_named;        /* its addresses are reported, and it is not copied */
    bool is_wanted;       /* the cache has lately been asked for it */
    struct map addresses; /* that were reported */
};

struct ingest_origins {
    struct store_writer *writer;
    struct binary_cache *cache;
    const struct ingest_options *options;
    struct store_origin *truncated, *guessed, *unmapped, *in_kernel, *not_sampled, *lost;
    struct map kept;
    struct map uses; /* of the binary of each that a stack has used */
    const void *last_tag;
    struct ingest_use *last_use;
};

void ingest_origins_begin(struct ingest_origins *origins, struct store_writer *writer,
                          struct binary_cache *cache, const struct ingest_options *options);
void ingest_origins_end(struct ingest_origins *origins);

/* Makes the mapping's tag its origin. Past a limit on them, it becomes unknown code. */
void ingest_origins_tag(struct ingest_origins *origins, struct space_mapping *mapping,
                        const char *path);

/* A stored frame lies in the mapping, so its binary, or the name of that address, must be kept. */
void ingest_origins_want(struct ingest_origins *origins, const struct space_mapping *mapping,
                         uint64_t address);
/* From here on, each binary is asked for once more. */
void ingest_origins_want_again(struct ingest_origins *origins);

#endif
