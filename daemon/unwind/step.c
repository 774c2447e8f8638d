/* Moves a cursor to its caller by the rarer kinds of rule. */
#include "daemon/unwind/step.h"

#include "daemon/unwind/expression.h"

static bool column_value(const struct cfi_column *column, struct cursor *cursor,
                         const uint64_t *cfa, uint64_t *value)
{
    switch (column->how) {
    case CFI_IS_REGISTER:
        if (!cursor_knows(cursor, column->number))
            return false;
        *value = cursor->registers[column->number] + (uint64_t)column->offset;
        return true;
    case CFI_AT_OFFSET:
    case CFI_IS_OFFSET:
        *value = (cfa ? *cfa : 0) + (uint64_t)column->offset;
        return column->how == CFI_IS_OFFSET || cursor_read(cursor, *value, value);
    case CFI_AT_EXPRESSION:
    case CFI_IS_EXPRESSION:
        return expression_evaluate(column->expression, cursor, cfa, value) &&
               (column->how == CFI_IS_EXPRESSION || cursor_read(cursor, *value, value));
    default:
        return false;
    }
}

/* In the epilogue of a realigned frame, gcc's table goes on finding rbp through rbp itself. */
static bool is_restored(const struct cfi_column *column, struct cursor *cursor, uint64_t cfa)
{
    uint64_t sp = cursor->registers[CPU_SP], slot;
    return column->how == CFI_AT_EXPRESSION &&
           expression_evaluate(column->expression, cursor, &cfa, &slot) && slot - sp >= cfa - sp;
}

bool step_by_program(struct cursor *cursor, struct rule_place place)
{
    uint64_t address = place.address - place.returned, cfa, pc, value;
    struct fde entry;
    struct cfi_row row;

    if (!fde_index_find(binary_fde_index(place.binary), address, &entry) ||
        !cfi_row_at(&entry, address, &row) || !column_value(&row.cfa, cursor, NULL, &cfa) ||
        !column_value(&row.registers[CPU_PC], cursor, &cfa, &pc))
        return false;

    struct cursor caller = *cursor, callee = *cursor;
    cursor_return(&caller, cfa, pc, CPU_PRESERVED);
    caller.returned = !entry.signal_frame;
    for (int number = 0; number < CPU_REGISTERS; number++) {
        const struct cfi_column *column = &row.registers[number];
        if (number == CPU_FP && !entry.signal_frame && is_restored(column, &callee, cfa))
            continue;
        if (!entry.signal_frame && (number == CPU_PC || number == CPU_LINK))
            continue;
        if (column_value(column, &callee, &cfa, &value))
            cursor_set(&caller, number, value);
        else if (column->how != CFI_SAME && column->how != CFI_AT_OFFSET && number != CPU_SP)
            caller.known &= ~(1u << number);
    }
    if (caller.registers[CPU_SP] == cursor->registers[CPU_SP] && pc == cursor->registers[CPU_PC])
        return false;
    *cursor = caller;
    return true;
}

bool step_out_of_signal(struct cursor *cursor)
{
    uint64_t frame = cursor->registers[CPU_SP], start, size, value;

    if (!cursor_read(cursor, frame + CPU_SIGNAL_STACK_START, &start) ||
        !cursor_read(cursor, frame + CPU_SIGNAL_STACK_SIZE, &size))
        return false;
    for (int number = 0; number < CPU_REGISTERS; number++) {
        if (!cursor_read(cursor, frame + cpu_signal_slot(number), &value))
            return false;
        cursor_set(cursor, number, value);
    }
    cursor->returned = cursor->chained = false;

    /* From an alternate stack the trail leads to another one, which no copy would have held. */
    uint64_t sp = cursor->registers[CPU_SP];
    if (frame - start < size && sp - start >= size && !cursor_peek(cursor, sp, &value))
        cursor->stack_start = cursor->stack_bytes = 0;
    return true;
}
