/*
 * Carries a reply from the job that makes it to the connection that sends it, through a file with
 * no name. So a slow download holds neither a thread nor the profile's memory.
 */
#ifndef PROFD_SERVE_SPOOL_H
#define PROFD_SERVE_SPOOL_H

#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

struct spool {
    int fd; /* -1 until the first write */
    _Atomic uint64_t size;
};

/* For one thread. The file is made in `folder`, or in memory when that disk is nearly full. */
int spool_write(struct spool *spool, const char *folder, const void *bytes, size_t size);

/* For another. 0 if nothing has been written there yet. */
ssize_t spool_read(const struct spool *spool, uint64_t offset, void *buffer, size_t size);

void spool_close(struct spool *spool);

#endif
