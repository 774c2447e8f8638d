/* A whole regular file in memory, to be read. */
#ifndef PROFD_BASE_MAPPED_FILE_H
#define PROFD_BASE_MAPPED_FILE_H

#include <stddef.h>
#include <stdint.h>

struct mapped_file {
    const uint8_t *bytes; /* never NULL, even after a failure */
    size_t size;
};

/* -ESPIPE for what is no regular file. Close it whatever they return. The first borrows fd. */
int mapped_file_of(struct mapped_file *file, int fd);
int mapped_file_open(struct mapped_file *file, const char *path);
void mapped_file_close(struct mapped_file *file);

#endif
