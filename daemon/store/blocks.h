/* Walks the good blocks of a segment file, stepping over damage. */
#ifndef PROFD_STORE_BLOCKS_H
#define PROFD_STORE_BLOCKS_H

#include <zstd.h>

#include "daemon/base/bytes.h"
#include "daemon/store/segment.h"

struct store_blocks {
    struct bytes file, content;
    ZSTD_DCtx *zstd;

    /* Of the last good block. */
    size_t end;                /* in the file */
    bool follows_damage;       /* bytes before it were stepped over */
    struct store_segment head; /* the segment's summary, up to and with this block */
    uint64_t from_ns;          /* where the block before it ended */
    struct bytes_reader entries;
};

/* Reads the first `size` bytes, or as many as it can. */
void store_blocks_open(struct store_blocks *blocks, int fd, uint64_t size);
bool store_blocks_next(struct store_blocks *blocks);
void store_blocks_close(struct store_blocks *blocks);

#endif
