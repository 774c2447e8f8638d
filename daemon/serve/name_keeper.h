/*
 * Stores, in place of a copy of a large binary, the names of the addresses that one recording uses.
 * That is slow, so it has a thread of its own. The functions are for one thread at a time.
 */
#ifndef PROFD_SERVE_NAME_KEEPER_H
#define PROFD_SERVE_NAME_KEEPER_H

#include "daemon/binary/cache.h"

struct name_keeper;

/* Borrows the cache. */
struct name_keeper *name_keeper_new(struct binary_cache *cache, const char *data,
                                    const char *recording);

/* False if this binary is to be copied instead. */
bool name_keeper_admit(struct name_keeper *keeper, struct binary *binary);

/* Of a binary that it admitted. Quick. */
void name_keeper_add(struct name_keeper *keeper, struct binary *binary, uint64_t address);

/* Stores the rest. Where that fails, the cache is left wanting a copy. Slow. Takes NULL. */
void name_keeper_free(struct name_keeper *keeper);

#endif
