/* One file's DWARF, opened with libdw, and the attributes of its entries. */
#ifndef PROFD_SYMBOLIZE_DWARF_FILE_H
#define PROFD_SYMBOLIZE_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "daemon/binary/image.h"
#include "daemon/symbolize/dwarf_cache.h"
#include "daemon/symbolize/missing_names.h"

struct dwarf_file {
    Dwarf *dwarf, *shared;
    uint64_t bytes;
    struct image_span entries, shared_entries; /* .debug_info */
    struct cached_dwarf cached, shared_cached;
};

/* Borrows the images. `shared` is the dwz file, if it needs one. Close it even on failure. */
enum missing_names dwarf_file_open(struct dwarf_file *file, struct image *image,
                                   struct image *shared);
void dwarf_file_close(struct dwarf_file *file);

/* An attribute of the entry, or of the declaration that it refers to. NULL if there is none. */
Dwarf_Attribute *dwarf_file_attribute(const struct dwarf_file *file, Dwarf_Die *die, unsigned name,
                                      Dwarf_Attribute *attribute);
const char *dwarf_file_text(const struct dwarf_file *file, Dwarf_Die *die, unsigned name);

#endif
