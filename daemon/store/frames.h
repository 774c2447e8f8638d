/* Walks the good frames of a segment file, stepping over damage. */
#ifndef PROFD_STORE_FRAMES_H
#define PROFD_STORE_FRAMES_H

#include <zstd.h>

#include "daemon/base/bytes.h"
#include "daemon/store/segment.h"

struct store_frames {
    struct bytes file, content;
    ZSTD_DCtx *zstd;

    /* Of the last good frame. */
    size_t end;                /* in the file */
    bool follows_damage;       /* bytes before it were stepped over */
    struct store_segment head; /* the segment's summary, up to and with this frame */
    uint64_t from_ns;          /* where the frame before it ended */
    struct bytes_reader entries;
};

/* Reads the first `size` bytes, or as many as it can. */
void store_frames_open(struct store_frames *frames, int fd, uint64_t size);
bool store_frames_next(struct store_frames *frames);
void store_frames_close(struct store_frames *frames);

#endif
