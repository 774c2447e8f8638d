/*
 * All that the daemon knows of the processor. Each has a source file here, and a header that gives:
 *
 * CPU_LINK             The register that a call leaves its return address in, or -1
 * CPU_CALL_PUSH_BYTES  What a call pushes instead
 * CPU_PRESERVED        A bit for each register that a callee restores; and CPU_PRESERVED_COUNT
 * CPU_RED_ZONE_BYTES   Below the stack pointer, which a function may use
 * CPU_INSTRUCTION_MAX  In bytes
 * CPU_SIGNAL_STACK_START, _SIZE
 *                      Where a signal frame names the alternate stack, from its trampoline's sp
 * cpu_strip_signature  Makes a plain address of a signed return address
 */
#ifndef PROFD_DAEMON_CPU_CPU_H
#define PROFD_DAEMON_CPU_CPU_H

#include <stdbool.h>
#include <stddef.h>

#include "schema/cpu.h"

#if defined(__x86_64__)
#include "daemon/cpu/x86_64.h"
#else
#include "daemon/cpu/aarch64.h"
#endif

enum {
    CPU_REGISTERS = CPU_PC + 1,
    CPU_WORD = 8,
    CPU_CONTEXT_BYTES = 32, /* of code, on each side of a return address, that tell its kind */
};

#define CPU_HAS_LINK (CPU_LINK >= 0)

/* The place among a sample's registers of one that DWARF numbers; CPU_REGISTERS or more if none. */
static inline uint64_t cpu_register_place(uint64_t dwarf_number)
{
    return dwarf_number - CPU_FIRST_REGISTER;
}

/* What an instruction does to the flow of control and to the stack. */
enum cpu_effect {
    CPU_NOTHING,
    CPU_STOP, /* invalid, or a trap */
    CPU_RETURN,
    CPU_JUMP,          /* by value, from its end */
    CPU_BRANCH,        /* the same, or on */
    CPU_JUMP_OUT,      /* to another function, as from a stub */
    CPU_JUMP_INDIRECT, /* to any other computed place */
    CPU_CALL,          /* by value, from its end */
    CPU_CALL_INDIRECT,
    CPU_SYSTEM_CALL, /* told apart only where there is a link register */
    CPU_PUSH,        /* register value, or -1 for anything else */
    CPU_POP,
    CPU_SAVE, /* registers go to the words from sp + offset on; then sp += value */
    CPU_RESTORE,
    CPU_ADD_SP,     /* sp += value */
    CPU_SET_FP,     /* fp = sp + value */
    CPU_SP_FROM_FP, /* sp = fp + value */
    CPU_LEAVE,      /* sp = fp, then pop fp */
    CPU_LOSE_SP,    /* sp moves by an amount that only the running program knows */
};

struct cpu_instruction {
    enum cpu_effect effect;
    size_t size;
    int64_t value, offset;
    int8_t registers[2]; /* -1 for one that is not followed */
};

struct cpu_instruction cpu_decode(const uint8_t *code, size_t size);

/*
 * Gives the size of a PLT's entry, and the address of the pointer that it jumps through, or 0.
 * entry_size is what its section claims.
 */
size_t cpu_read_stub(const uint8_t *code, size_t size, size_t entry_size, uint64_t address,
                     uint64_t *slot);

/* These look around a return address, which has CPU_CONTEXT_BYTES readable on each side. */

/* The call that ends there. Its effect is CPU_NOTHING if there is none. */
struct cpu_instruction cpu_call_before(const uint8_t *at);
/* Whether the code before it clears the frame pointer, as the ABI asks of an outermost frame. */
bool cpu_marks_outermost(const uint8_t *at);
bool cpu_is_signal_return(const uint8_t *at);
/* In the stub for lazy binding, where that has no unwind table: what it has pushed. Else -1. */
int cpu_lazy_stub_depth(const uint8_t *at);

/* Where a signal frame holds a register, from the stack pointer of its return trampoline. */
size_t cpu_signal_slot(int number);

#endif
