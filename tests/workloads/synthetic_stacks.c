/* Real stacks of this program, for a synthetic client to send over and over. */
#include "tests/workloads/synthetic_stacks.h"

#include <string.h>

#include "tests/cpu/cpu.h"

extern void *__libc_stack_end;

/* Keeps the functions distinct, and their calls real. */
static volatile unsigned mark;

#define LEAF(name, number)                                                                         \
    __attribute__((noinline)) static void name(struct synthetic_stack *stack)                      \
    {                                                                                              \
        uint64_t *registers = stack->registers;                                                    \
        const uint8_t *top;                                                                        \
        TEST_READ_FRAME(registers[CPU_PC], top, registers[CPU_FP]);                                \
        size_t size = (size_t)((const uint8_t *)__libc_stack_end - top) / 8 * 8 + 8;               \
        registers[CPU_SP] = (uintptr_t)top;                                                        \
        stack->size = (uint32_t)(size < sizeof stack->bytes ? size : sizeof stack->bytes);         \
        memcpy(stack->bytes, top, stack->size);                                                    \
        mark = (number);                                                                           \
    }

LEAF(hot, 1)
LEAF(warm, 2)
LEAF(cold, 3)
LEAF(nap, 4)

typedef void turn(struct synthetic_stack *stack, unsigned path, enum synthetic_leaf leaf);
static turn turn_left, turn_right;

static turn *volatile const turns[] = {turn_left, turn_right};
static void (*volatile const leaves[])(struct synthetic_stack *) = {hot, warm, cold, nap};

/* The path's highest bit only marks its end. */
#define TURN(name, number)                                                                         \
    static void name(struct synthetic_stack *stack, unsigned path, enum synthetic_leaf leaf)       \
    {                                                                                              \
        if (path == 1)                                                                             \
            leaves[leaf](stack);                                                                   \
        else                                                                                       \
            turns[path & 1](stack, path >> 1, leaf);                                               \
        mark = (number);                                                                           \
    }

TURN(turn_left, 5)
TURN(turn_right, 6)

void synthetic_capture(struct synthetic_stack *stack, unsigned path, enum synthetic_leaf leaf)
{
    turns[path & 1](stack, (path | SYNTHETIC_PATHS) >> 1, leaf);
    stack->known_registers = 1 << CPU_FP | 1 << CPU_SP | 1 << CPU_PC;
}
