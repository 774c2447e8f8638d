/* The registers of the frame that is being unwound, and the copy of the stack. */
#ifndef PROFD_UNWIND_CURSOR_H
#define PROFD_UNWIND_CURSOR_H

#include <string.h>

#include "daemon/cpu/cpu.h"
#include "schema/wire.h"

struct cursor {
    uint64_t registers[CPU_REGISTERS];
    uint32_t known;
    uint32_t left_over; /* registers that hold a callee's value, which may be the caller's too */
    bool returned;      /* the pc is a return address, and not where the thread was interrupted */
    bool chained;       /* the frame pointer came from a frame record */
    bool ran_off;       /* a read failed that a longer copy would allow */
    const uint64_t *red_zone; /* on trial for a word below the copy; or NULL */
    const uint8_t *stack;
    uint64_t stack_start, stack_bytes;
};

static inline bool cursor_knows(const struct cursor *cursor, uint64_t number)
{
    return number < CPU_REGISTERS && cursor->known >> number & 1;
}

static inline void cursor_set(struct cursor *cursor, int number, uint64_t value)
{
    cursor->registers[number] = value;
    cursor->known |= 1u << number;
}

static inline bool cursor_peek(const struct cursor *cursor, uint64_t address, uint64_t *value)
{
    uint64_t offset = address - cursor->stack_start;
    if (offset >= cursor->stack_bytes || cursor->stack_bytes - offset < CPU_WORD)
        return false;
    memcpy(value, cursor->stack + offset, CPU_WORD);
    return true;
}

/* Whether an address is in the copy, or near enough above it to be on the same stack. */
static inline bool cursor_is_near(const struct cursor *cursor, uint64_t address)
{
    return address - cursor->stack_start < cursor->stack_bytes + WIRE_STACK_MAX;
}

/* For a word that the unwinding cannot do without. */
static inline bool cursor_read(struct cursor *cursor, uint64_t address, uint64_t *value)
{
    if (cursor_peek(cursor, address, value))
        return true;
    cursor->ran_off |= cursor_is_near(cursor, address);
    return false;
}

/* Moves to the caller, of whose registers only the preserved ones can still be known. */
static inline void cursor_return(struct cursor *cursor, uint64_t sp, uint64_t pc, uint32_t kept)
{
    cursor->left_over |= cursor->known;
    cursor->known &= kept;
    cursor_set(cursor, CPU_SP, sp);
    cursor_set(cursor, CPU_PC, cpu_strip_signature(pc));
    cursor->returned = true;
    cursor->chained = false;
}

#endif
