/* Moves a cursor to its caller by what a rule says. On failure the cursor is of no further use. */
#ifndef PROFD_UNWIND_STEP_H
#define PROFD_UNWIND_STEP_H

#include "daemon/unwind/cursor.h"
#include "daemon/unwind/rules.h"

/* Whether the rule needs a link register that the cursor does not have. */
static inline bool step_lacks_link(const struct cursor *cursor, const struct rule *rule)
{
    return CPU_HAS_LINK && rule->returns_by_link && !cursor_knows(cursor, (uint64_t)CPU_LINK);
}

static inline bool step_by_offsets(struct cursor *cursor, const struct rule *rule)
{
    uint64_t cfa = cursor->registers[rule->cfa_register] + (uint64_t)rule->cfa_offset, pc;

    if (!cursor_knows(cursor, rule->cfa_register) || step_lacks_link(cursor, rule) ||
        cfa < cursor->registers[CPU_SP] + !rule->returns_by_link)
        return false;
    if (CPU_HAS_LINK && rule->returns_by_link)
        pc = cursor->registers[CPU_HAS_LINK ? CPU_LINK : 0];
    else if (!cursor_read(cursor, cfa + (uint64_t)rule->return_offset, &pc))
        return false;
    /* A slot below the copy has been popped: an epilogue does not update the table. */
    for (int i = 0; i < rule->saved_count; i++) {
        uint64_t value;
        if (cursor_peek(cursor, cfa + (uint64_t)rule->saved_offsets[i], &value))
            cursor_set(cursor, rule->saved_registers[i], value);
    }
    cursor_return(cursor, cfa, pc, CPU_PRESERVED);
    return true;
}

/* This one leaves the registers as they were when it fails. */
bool step_by_program(struct cursor *cursor, struct rule_place place);

bool step_out_of_signal(struct cursor *cursor);

#endif
