/* Evaluates the DWARF expressions that call frame information may hold. */
#include "daemon/unwind/expression.h"

#include <dwarf.h>

enum {
    DEPTH_MAX = 32,
    STEPS_MAX = 256,
};

/* Any fault fails the reader. */
struct machine {
    struct bytes_reader code;
    const uint8_t *start;
    struct cursor *cursor;
    uint64_t values[DEPTH_MAX];
    size_t depth;
};

static bool require(struct machine *machine, bool condition)
{
    machine->code.failed |= !condition;
    return condition;
}

static void push(struct machine *machine, uint64_t value)
{
    if (require(machine, machine->depth < DEPTH_MAX))
        machine->values[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
    return require(machine, below < machine->depth) ? machine->values[machine->depth - 1 - below]
                                                    : 0;
}

static uint64_t pop(struct machine *machine)
{
    return require(machine, machine->depth) ? machine->values[--machine->depth] : 0;
}

static uint64_t combine(struct machine *machine, uint8_t opcode, uint64_t a, uint64_t b)
{
    int order = ((int64_t)a > (int64_t)b) - ((int64_t)a < (int64_t)b);
    switch (opcode) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case DW_OP_eq:
        return order == 0;
    case DW_OP_ne:
        return order != 0;
    case DW_OP_ge:
        return order >= 0;
    case DW_OP_gt:
        return order > 0;
    case DW_OP_le:
        return order <= 0;
    case DW_OP_lt:
        return order < 0;
    default:
        return require(machine, false);
    }
}

static uint64_t read_register(struct machine *machine, uint64_t dwarf_number)
{
    uint64_t number = cpu_register_place(dwarf_number);
    uint64_t offset = (uint64_t)encoding_signed_varint(&machine->code);
    if (!require(machine, cursor_knows(machine->cursor, number)))
        return 0;
    return machine->cursor->registers[number] + offset;
}

static uint64_t read_memory(struct machine *machine, uint64_t size)
{
    struct cursor *cursor = machine->cursor;
    uint64_t address = pop(machine), value = 0;

    if (cursor->red_zone && address < cursor->stack_start &&
        cursor->stack_start - address <= CPU_RED_ZONE_BYTES)
        value = *cursor->red_zone;
    else
        require(machine, cursor_read(cursor, address, &value));
    return size < CPU_WORD ? value & ((1ull << size * 8) - 1) : value;
}

/* Of the operations that leave one new value on the stack. */
static uint64_t value_of(struct machine *machine, uint8_t opcode)
{
    struct bytes_reader *code = &machine->code;
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_const8s: {
        size_t size = 1u << (opcode - DW_OP_const1u) / 2;
        return opcode & 1 ? (uint64_t)encoding_signed(code, size) : encoding_unsigned(code, size);
    }
    case DW_OP_constu:
        return bytes_read_varint(code);
    case DW_OP_consts:
        return (uint64_t)encoding_signed_varint(code);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(machine, opcode - DW_OP_breg0);
    case DW_OP_bregx:
        return read_register(machine, bytes_read_varint(code));
    case DW_OP_deref:
        return read_memory(machine, CPU_WORD);
    case DW_OP_deref_size:
        return read_memory(machine, encoding_unsigned(code, 1));
    case DW_OP_dup:
    case DW_OP_over:
        return peek(machine, opcode == DW_OP_over);
    case DW_OP_pick:
        return peek(machine, encoding_unsigned(code, 1));
    case DW_OP_plus_uconst:
        return pop(machine) + bytes_read_varint(code);
    case DW_OP_neg:
        return -pop(machine);
    case DW_OP_not:
        return ~pop(machine);
    default: {
        uint64_t right = pop(machine), left = pop(machine);
        return combine(machine, opcode, left, right);
    }
    }
}

static void jump(struct machine *machine, bool taken)
{
    struct bytes_reader *code = &machine->code;
    int64_t distance = encoding_signed(code, 2);
    if (taken &&
        require(machine, distance >= machine->start - code->at && distance <= code->end - code->at))
        code->at += distance;
}

static void run(struct machine *machine, uint8_t opcode)
{
    if (opcode == DW_OP_drop) {
        pop(machine);
    } else if (opcode == DW_OP_swap) {
        uint64_t top = pop(machine), below = pop(machine);
        push(machine, top);
        push(machine, below);
    } else if (opcode == DW_OP_skip || opcode == DW_OP_bra) {
        jump(machine, opcode == DW_OP_skip || pop(machine));
    } else if (opcode != DW_OP_nop) {
        push(machine, value_of(machine, opcode));
    }
}

bool expression_evaluate(struct bytes_reader code, struct cursor *cursor, const uint64_t *first,
                         uint64_t *result)
{
    struct machine machine = {.code = code, .start = code.at, .cursor = cursor};

    if (first)
        push(&machine, *first);
    for (int steps = 0; encoding_has_more(&machine.code) && require(&machine, steps < STEPS_MAX);
         steps++)
        run(&machine, (uint8_t)encoding_unsigned(&machine.code, 1));
    *result = pop(&machine);
    return !machine.code.failed;
}
