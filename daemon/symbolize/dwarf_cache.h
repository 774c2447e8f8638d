/*
 * Keeps compressed DWARF on disk as a plain ELF file, once libelf has inflated it. For libc's debug
 * file, inflating takes longer than all the rest of a short export.
 */
#ifndef PROFD_SYMBOLIZE_DWARF_CACHE_H
#define PROFD_SYMBOLIZE_DWARF_CACHE_H

#include "daemon/base/mapped_file.h"
#include "daemon/binary/image.h"

struct cached_dwarf {
    struct mapped_file file;
    struct image image; /* only the sections that names and lines need */
};

/* The image to read: the cached one, or else that given, which it caches for the next time. */
struct image *dwarf_cache_open(struct cached_dwarf *cached, struct image *image);
void dwarf_cache_close(struct cached_dwarf *cached); /* takes a zeroed one */

#endif
