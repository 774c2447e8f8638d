/* The binaries that recordings refer to, kept in one folder by ID. Safe on any thread. */
#ifndef PROFD_BINARY_CACHE_H
#define PROFD_BINARY_CACHE_H

#include "daemon/binary/binary.h"

struct binary_cache;

/* The folder is made when the first binary is kept. */
struct binary_cache *binary_cache_new(const char *folder);
void binary_cache_free(struct binary_cache *cache);

/* Takes, and so closes, a client's descriptor. Quick: copies nothing. NULL if it is no ELF. */
struct binary *binary_cache_adopt(struct binary_cache *cache, int fd);

/* A stack has used this binary, so the next binary_cache_keep_wanted must store it. Quick. */
void binary_cache_want(struct binary_cache *cache, struct binary *binary);
/* The folder was deleted, so the copies that are still open must be stored again. */
void binary_cache_want_deleted(struct binary_cache *cache);
bool binary_cache_has_wanted(struct binary_cache *cache);

/* Reflinks or copies what is wanted; on return it is all on disk, whoever copied it. Slow. */
int binary_cache_keep_wanted(struct binary_cache *cache);

/* A new reference to an adopted or kept binary, or NULL. */
struct binary *binary_cache_find(struct binary_cache *cache, const char *id);

/* Where the binary was when it was adopted, or NULL. A hint: that file may be another by now. */
char *binary_cache_origin_new(struct binary_cache *cache, const char *id);

/* The path of a binary that is too large to copy for its names alone, if it is still there. */
char *binary_cache_place_new(struct binary_cache *cache, struct binary *binary);

/* Leaves a link to that path in place of a copy. What it leads to later may be another build. */
void binary_cache_link(struct binary_cache *cache, const char *id, const char *path);
char *binary_cache_link_path_new(const struct binary_cache *cache, const char *id);

/* Deletes its own copies that are not open and that in_use disowns. Returns the bytes left. */
uint64_t binary_cache_sweep(struct binary_cache *cache,
                            bool (*in_use)(const char *id, void *context), void *context);

#endif
