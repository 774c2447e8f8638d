/* Where an export's bytes go, and how they are compressed on the way. */
#ifndef PROFD_EXPORT_SINK_H
#define PROFD_EXPORT_SINK_H

#include <stddef.h>

enum export_encoding {
    EXPORT_PLAIN,
    EXPORT_GZIP,
    EXPORT_ZSTD,
};

struct export_sink {
    enum export_encoding encoding;
    /* Gets at most 128 KiB at a time, and may block. Anything but 0 stops the export. */
    int (*write)(void *context, const void *bytes, size_t size);
    void *context;
};

#endif
