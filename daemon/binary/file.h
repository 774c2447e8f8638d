/* The file behind a binary, which only the cache deals with. */
#ifndef PROFD_BINARY_FILE_H
#define PROFD_BINARY_FILE_H

#include <sys/stat.h>

#include "daemon/binary/binary.h"

/* Takes the descriptor. A kept file is the cache's own, and comes with its ID; else pass NULL. */
struct binary *binary_new(int fd, const char *kept_id);

/* A hash that changes when the file is rewritten, but not when it is renamed or deleted. */
uint64_t binary_stamp(const struct stat *status);

bool binary_is_shared(const struct binary *binary); /* it has more than one reference */
bool binary_is_kept(struct binary *binary);

/* Whether that path leads to its file, unchanged, and how large that is. */
bool binary_is_at(struct binary *binary, const char *path, uint64_t *size);

/* False once a client's file has been rewritten, or a kept one deleted. */
bool binary_is_intact(struct binary *binary);

/*
 * If a new binary, which nobody else holds yet, has other code or other symbols than the one that
 * already has its ID, adds a hash of those to its ID.
 */
void binary_tell_apart(struct binary *binary, struct binary *namesake);

/* Of two files with one ID: whether this one can name more, or is a later build of the source. */
bool binary_is_better(const struct binary *binary, const struct binary *other);

/* Fills an empty file with the same bytes and time. -ESTALE if the original was rewritten. */
int binary_copy(struct binary *binary, int to);

/* From now on it reads that copy, and lets go of the client's file. */
void binary_use_copy(struct binary *binary, int copy);

#endif
