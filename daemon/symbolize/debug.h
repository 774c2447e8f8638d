/* Lines and inlined calls from DWARF, indexed as they are asked for. One thread at a time. */
#ifndef PROFD_SYMBOLIZE_DEBUG_H
#define PROFD_SYMBOLIZE_DEBUG_H

#include <elfutils/libdw.h>

#include "daemon/binary/image.h"
#include "daemon/symbolize/symbolize.h"

/* Strings are as the file has them, and last as long as it is open. */
struct debug_call {
    const char *name;       /* the linker's if there is one; or NULL */
    const char *plain_name; /* as the source spells it; or NULL */
    const char *file;       /* may be relative to the folder; or NULL */
    const char *first_file; /* where the function is declared; or NULL */
    uint32_t line, first_line;
};

struct debug_place {
    const char *folder; /* of the compilation; or NULL */
    Dwarf_Files *files; /* all that this compilation names */
    size_t file_count;
    uint64_t function_start, function_size; /* of the piece that holds the address; or 0 */
    size_t depth;
    struct debug_call calls[SYMBOLIZE_DEPTH_MAX]; /* the real function, then those inlined */
};

struct debug;

/* Borrows the images. `shared` is the dwz file, if it needs one. NULL if there is no DWARF. */
struct debug *debug_new(struct image *image, struct image *shared);
void debug_free(struct debug *debug); /* takes NULL */

/* The bytes of DWARF that it holds. Takes NULL. */
uint64_t debug_weight(const struct debug *debug);

/* By virtual address. False if no compilation covers it. */
bool debug_find(struct debug *debug, uint64_t address, struct debug_place *place);

#endif
