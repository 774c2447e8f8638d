/* Whether a call to one function can have led to another with no frame in between. */
#ifndef PROFD_UNWIND_TAIL_CALLS_H
#define PROFD_UNWIND_TAIL_CALLS_H

#include "daemon/binary/binary.h"

struct code_range {
    struct binary *binary; /* NULL if the code is unknown */
    uint64_t start, size;
};

enum tail_call {
    TAIL_CALL_NEVER = 1,
    TAIL_CALL_MAYBE, /* it jumps through a pointer, or is too long to follow */
    TAIL_CALL_FOUND,
};

/* Follows every jump from an address in a binary, and no call. */
enum tail_call tail_calls_follow(struct binary *binary, uint64_t address, struct code_range target);

#endif
