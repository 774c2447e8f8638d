/* Lines and inlined calls from DWARF, indexed as they are asked for. One thread at a time. */
#ifndef PROFD_SYMBOLIZE_DWARF_INDEX_H
#define PROFD_SYMBOLIZE_DWARF_INDEX_H

#include <elfutils/libdw.h>

#include "daemon/binary/image.h"
#include "daemon/symbolize/symbolize.h"

/* Strings are as the file has them, and last as long as it is open. */
struct source_call {
    const char *name;       /* the linker's if there is one; or NULL */
    const char *plain_name; /* as the source spells it; or NULL */
    const char *file;       /* may be relative to the folder; or NULL */
    const char *first_file; /* where the function is declared; or NULL */
    uint32_t line, first_line;
};

struct source_place {
    const char *folder; /* of the compilation; or NULL */
    Dwarf_Files *files; /* all that this compilation names */
    size_t file_count;
    uint64_t function_start, function_size; /* of the piece that holds the address; or 0 */
    bool lacks_split_file;                  /* so it has a line, and no function */
    size_t depth;
    struct source_call calls[SYMBOLIZE_DEPTH_MAX]; /* the real function, then those inlined */
};

struct dwarf_index;

/* Borrows the images. `shared` is the dwz file, if it needs one. On failure: NULL, and why. */
struct dwarf_index *dwarf_index_new(struct image *image, struct image *shared,
                                    enum missing_names *missing);
void dwarf_index_free(struct dwarf_index *index); /* takes NULL */

/* The bytes of DWARF that it holds. Takes NULL. */
uint64_t dwarf_index_weight(const struct dwarf_index *index);

/* By virtual address. False if no compilation covers it. */
bool dwarf_index_find(struct dwarf_index *index, uint64_t address, struct source_place *place);

#endif
