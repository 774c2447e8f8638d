/*
 * What is dear to work out from a file, kept for later runs in the user's cache folder. It is
 * bounded, anyone may delete it, and a failure only means that the work is done again.
 */
#ifndef PROFD_SYMBOLIZE_DISK_CACHE_H
#define PROFD_SYMBOLIZE_DISK_CACHE_H

#include <stdbool.h>
#include <sys/uio.h>

#include "daemon/base/mapped_file.h"

/* The content as it was put, and a checksum after it. False if it is absent or damaged. */
bool disk_cache_get(uint64_t key, struct mapped_file *file);

/* Deletes what was used longest ago to make room. */
void disk_cache_put(uint64_t key, const struct iovec *parts, size_t count);

#endif
