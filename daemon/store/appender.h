/* Puts sealed blocks on the disk, each followed by the trailer that the next one overwrites. */
#ifndef PROFD_STORE_APPENDER_H
#define PROFD_STORE_APPENDER_H

#include <zstd.h>

#include "daemon/base/bytes.h"
#include "daemon/store/segment.h"

struct store_appender {
    char *folder;
    int folder_fd;                /* carries the lock that makes the recording live */
    int fd;                       /* -1 until the segment's first block */
    struct store_segment segment; /* the caller keeps its times and sums up to date */
    struct intern binaries;       /* and adds to these */
    struct bytes content, out, trailer;
    ZSTD_CCtx *zstd;
};

/* Close it even after a failure. */
int store_appender_open(struct store_appender *appender, const char *folder);
void store_appender_close(struct store_appender *appender);

/* from_ns is where the previous block ended. After a failure, end the segment. */
int store_appender_write(struct store_appender *appender, const struct bytes *entries,
                         uint64_t from_ns);

/* The next block starts a new file, and a new summary from this time. */
void store_appender_end_segment(struct store_appender *appender, uint64_t time_ns);

#endif
