/*
 * Carries a body between the daemon and a worker, through a file with no name. So a slow download
 * holds neither a worker nor the profile's memory.
 */
#ifndef PROFD_SERVE_SPOOL_H
#define PROFD_SERVE_SPOOL_H

#include <stdint.h>
#include <sys/types.h>

struct spool {
    int fd; /* -1 until the first write */
    uint64_t size;
};

/* The file is made in `folder`, or in memory when that is NULL or its disk is nearly full. */
int spool_write(struct spool *spool, const char *folder, const void *bytes, size_t size);

/* 0 if nothing has been written there yet. */
ssize_t spool_read(const struct spool *spool, uint64_t offset, void *buffer, size_t size);

/* Leaves it empty. */
void spool_close(struct spool *spool);

/*
 * One message on a packet socket, with a descriptor unless that is -1. The receiver's is left as
 * it is if none comes. Each returns 0, or -EPIPE once the other end has gone; the second may
 * return -EAGAIN.
 */
int spool_send(int channel, const void *message, size_t size, int fd);
int spool_receive(int channel, void *message, size_t size, int *fd);

#endif
