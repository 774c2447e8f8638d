/*
 * DWARF that zlib compressed, as a plain ELF file in memory. Leaving it to libelf takes three times
 * as long, in every run: for libc's debug file, longer than all the rest of a short export.
 */
#ifndef PROFD_SYMBOLIZE_INFLATED_DWARF_H
#define PROFD_SYMBOLIZE_INFLATED_DWARF_H

#include "daemon/base/mapped_file.h"
#include "daemon/binary/image.h"

struct inflated_dwarf {
    struct mapped_file file;
    struct image image; /* only the sections that names and lines need */
};

/* False if the DWARF is plain, compressed in another way, or damaged. Close it even then. */
bool inflated_dwarf_open(struct inflated_dwarf *inflated, struct image *image);
void inflated_dwarf_close(struct inflated_dwarf *inflated); /* takes a zeroed one */

#endif
