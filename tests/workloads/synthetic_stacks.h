/* Real stacks of this program, for a synthetic client to send over and over. */
#ifndef PROFD_TESTS_SYNTHETIC_STACKS_H
#define PROFD_TESTS_SYNTHETIC_STACKS_H

#include "schema/wire.h"

enum synthetic_leaf {
    SYNTHETIC_HOT,
    SYNTHETIC_WARM,
    SYNTHETIC_COLD,
    SYNTHETIC_NAP,
    SYNTHETIC_LEAVES
};

enum {
    SYNTHETIC_DEPTH = 7, /* calls of turn_left or turn_right */
    SYNTHETIC_PATHS = 1 << SYNTHETIC_DEPTH,
    SYNTHETIC_STACK_BYTES = WIRE_MIRROR_SIZE / SYNTHETIC_PATHS / SYNTHETIC_LEAVES,
};

struct synthetic_stack {
    uint64_t registers[WIRE_REGISTERS];
    uint32_t known_registers, size;
    uint8_t bytes[SYNTHETIC_STACK_BYTES];
};

void synthetic_capture(struct synthetic_stack *stack, unsigned path, enum synthetic_leaf leaf);

#endif
