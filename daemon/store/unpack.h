/* Makes a stored recording of a FILE.profd: for a while, or for good. */
#ifndef PROFD_STORE_UNPACK_H
#define PROFD_STORE_UNPACK_H

#include "daemon/binary/cache.h"
#include "daemon/store/catalog.h"

/* A data folder with one recording, inside the real one. No list or daemon shows it. */
struct store_unpacked {
    char *data;
    char id[WIRE_ID_SIZE];
    int lock;
};

/*
 * Unpacks all that is whole, and adds any fault to the recording's losses. The binaries that the
 * file holds are wanted in the cache, and not yet kept. Discard it whatever it returns.
 */
int store_unpack(const char *data, const char *path, struct binary_cache *cache,
                 struct store_unpacked *unpacked, struct error *error);
void store_unpacked_discard(struct store_unpacked *unpacked); /* takes a zeroed one */

/* Keeps it, under a new ID if another recording has its own. Returns 1 if it was there already. */
int store_import(const char *data, const char *path, char id[WIRE_ID_SIZE], struct error *error);

#endif
