/* Finds a binary of which no copy is kept, as on another machine than the recording's. */
#ifndef PROFD_SYMBOLIZE_LOST_BINARY_H
#define PROFD_SYMBOLIZE_LOST_BINARY_H

#include "daemon/binary/cache.h"
#include "daemon/symbolize/settings.h"

/*
 * A new reference to a file with that ID, or NULL. It looks where the binary was, which `path`
 * says, and in the symbol folders. A debug file will do. Nothing is copied.
 */
struct binary *lost_binary_find(struct binary_cache *cache, const struct settings *settings,
                                const char *id, const char *path);

#endif
