/* An index of a binary's call frame information, by function. It never changes once made. */
#ifndef PROFD_BINARY_FRAMES_H
#define PROFD_BINARY_FRAMES_H

#include "daemon/binary/encoding.h"
#include "daemon/binary/image.h"

/* One function's description. The programs last as long as the index. */
struct frames_entry {
    uint64_t start, size;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_column;
    bool signal_frame;
    struct bytes_reader common_program, program;
};

struct frames;

/* From .eh_frame and .debug_frame. A damaged entry is left out. */
struct frames *frames_new(struct image *image);
void frames_free(struct frames *frames); /* takes NULL */

/* Takes NULL. */
bool frames_find(const struct frames *frames, uint64_t address, struct frames_entry *entry);

#endif
