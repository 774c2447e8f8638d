/* All that the daemon knows of the processor. Another architecture is one more file behind it. */
#ifndef PROFD_BINARY_CPU_H
#define PROFD_BINARY_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CPU_ELF_MACHINE EM_X86_64
#define CPU_CAPSTONE_ARCH CS_ARCH_X86
#define CPU_CAPSTONE_MODE CS_MODE_64

enum {
    /* Registers, by DWARF number. */
    CPU_FP = 6,
    CPU_SP = 7,
    CPU_PC = 16,
    CPU_REGISTERS = 17,
    CPU_PRESERVED = 1 << 3 | 1 << CPU_FP | 0xf << 12, /* a bit for each that a callee restores */
    CPU_PRESERVED_COUNT = 6,

    CPU_WORD = 8,
    CPU_RED_ZONE_BYTES = 128, /* below the stack pointer, which a function may use */
    CPU_INSTRUCTION_MAX = 15,
    CPU_STUB_SIZE = 16,     /* of a PLT entry, where its section does not say */
    CPU_CONTEXT_BYTES = 32, /* of code, on each side of a return address, that tell its kind */

    /* From the stack pointer of a signal's return trampoline: the alternate stack, if any. */
    CPU_SIGNAL_STACK_START = 16,
    CPU_SIGNAL_STACK_SIZE = 32,
};

/* What an instruction does to the flow of control and to the stack. */
enum cpu_effect {
    CPU_NOTHING,
    CPU_STOP, /* invalid, or a trap */
    CPU_RETURN,
    CPU_JUMP,          /* by value, from its end */
    CPU_BRANCH,        /* the same, or on */
    CPU_JUMP_OUT,      /* through the pointer that lies value bytes from its end */
    CPU_JUMP_INDIRECT, /* to any other computed place */
    CPU_CALL,          /* by value, from its end */
    CPU_CALL_INDIRECT,
    CPU_PUSH, /* register value, or -1 for anything else */
    CPU_POP,
    CPU_ADD_SP,     /* sp += value */
    CPU_SET_FP,     /* fp = sp */
    CPU_SP_FROM_FP, /* sp = fp + value */
    CPU_LEAVE,      /* sp = fp, then pop fp */
    CPU_LOSE_SP,    /* sp moves by an amount that only the running program knows */
};

struct cpu_instruction {
    enum cpu_effect effect;
    size_t size;
    int64_t value;
};

struct cpu_instruction cpu_decode(const uint8_t *code, size_t size);

/* These look around a return address, which has CPU_CONTEXT_BYTES readable on each side. */

/* The call that ends there. Its effect is CPU_NOTHING if there is none. */
struct cpu_instruction cpu_call_before(const uint8_t *at);
/* Whether the code before it clears the frame pointer, as the ABI asks of an outermost frame. */
bool cpu_marks_outermost(const uint8_t *at);
bool cpu_is_signal_return(const uint8_t *at);

/* Where a signal frame holds a register, from the stack pointer of its return trampoline. */
size_t cpu_signal_slot(int number);

#endif
