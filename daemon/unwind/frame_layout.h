/* Works out a frame's layout by following its machine code, where no table gives it. */
#ifndef PROFD_UNWIND_FRAME_LAYOUT_H
#define PROFD_UNWIND_FRAME_LAYOUT_H

#include "daemon/binary/binary.h"
#include "daemon/unwind/cfi.h"

/* On from an address to the function's return. `returned` says that a call ends at the address. */
bool frame_layout_from_return(struct binary *binary, uint64_t address, bool returned,
                              struct cfi_row *row);

struct frame_depth {
    uint32_t fp_above_sp; /* 0 also if the function sets no frame pointer */
    bool exact;           /* else it is the least that the distance can be */
};

/* From a function's start to an address in it. The depth is filled in even on failure. */
bool frame_layout_from_start(struct binary *binary, uint64_t start, uint64_t address,
                             struct cfi_row *row, struct frame_depth *depth);

#endif
