/* Rebuilds an ELF file from memory, for code that has no file to open. */
#ifndef PROFD_CODE_IMAGE_H
#define PROFD_CODE_IMAGE_H

#include "client/os/proc.h"

enum {
    IMAGE_SCRATCH_BYTES = 64 << 10
};

/* A memfd with the ELF image that holds the mapping, or -1. */
int image_from_memory(pid_t tid, const struct os_mapping *mapping, uint8_t *scratch);

#endif
