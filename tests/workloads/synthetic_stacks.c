/* Real stacks of this program, for a synthetic client to send over and over. */
#include "tests/workloads/synthetic_stacks.h"

#include <string.h>

enum {
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    INSTRUCTION_POINTER = 16,
};

extern void *__libc_stack_end;

/* Keeps the functions distinct, and their calls real. */
static volatile unsigned mark;

#define LEAF(name, number)                                                                         \
    __attribute__((noinline)) static void name(struct synthetic_stack *stack)                      \
    {                                                                                              \
        uint64_t *registers = stack->registers;                                                    \
        const uint8_t *top;                                                                        \
        __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"                          \
                         : "=a"(registers[INSTRUCTION_POINTER]), "=d"(top),                        \
                           "=c"(registers[FRAME_POINTER]));                                        \
        size_t size = (size_t)((const uint8_t *)__libc_stack_end - top) / 8 * 8 + 8;               \
        registers[STACK_POINTER] = (uintptr_t)top;                                                 \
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
    stack->known_registers = 1 << FRAME_POINTER | 1 << STACK_POINTER | 1 << INSTRUCTION_POINTER;
}
