/*
 * A binary's call frame information, by function: DWARF's frame description entries. It never
 * changes once made.
 *
 * libdw reads the same tables, and is not used for them. It tells the range of a row but not of its
 * function, which a frame with no symbol is named for. It reads .debug_frame only by opening, and
 * so inflating, all of a file's DWARF. And it fills caches as it is read, whereas every thread
 * shares this index.
 */
#ifndef PROFD_BINARY_FDE_INDEX_H
#define PROFD_BINARY_FDE_INDEX_H

#include "daemon/base/encoding.h"
#include "daemon/binary/image.h"

/* One function's description. The programs last as long as the index. */
struct fde {
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool signal_frame;
    struct bytes_reader common_program, program;
};

struct fde_index;

/* From .eh_frame and .debug_frame. A damaged entry is left out. */
struct fde_index *fde_index_new(struct image *image);
void fde_index_free(struct fde_index *index); /* takes NULL */

/* Takes NULL. */
bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *entry);

#endif
