/* Runs a function's call frame program up to one address. */
#include "daemon/unwind/cfi.h"

#include <dwarf.h>

enum {
    REMEMBERED_MAX = 8,
    TOGGLE_SIGNED_RETURN = DW_CFA_GNU_window_save,
    OPERAND_BITS = 0x3f, /* of the three instructions that carry one in their opcode */
};

struct machine {
    const struct fde *entry;
    struct bytes_reader code;
    uint64_t location;
    struct cfi_row row, initial, remembered[REMEMBERED_MAX];
    size_t remembered_count;
};

static int64_t read_factored(struct machine *machine, bool is_signed)
{
    uint64_t factor = is_signed ? (uint64_t)encoding_signed_varint(&machine->code)
                                : bytes_read_varint(&machine->code);
    return (int64_t)(factor * (uint64_t)machine->entry->data_alignment);
}

static struct cfi_column read_expression(struct machine *machine, enum cfi_how how)
{
    uint64_t size = bytes_read_varint(&machine->code);
    return (struct cfi_column){.how = how, .expression = encoding_block(&machine->code, size)};
}

static struct cfi_column read_column(struct machine *machine, uint8_t opcode, uint64_t number)
{
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        return (struct cfi_column){.how = CFI_AT_OFFSET,
                                   .offset =
                                       read_factored(machine, opcode == DW_CFA_offset_extended_sf)};
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        return (struct cfi_column){
            .how = CFI_IS_OFFSET, .offset = read_factored(machine, opcode == DW_CFA_val_offset_sf)};
    case DW_CFA_register:
        return (struct cfi_column){.how = CFI_IS_REGISTER,
                                   .number = cpu_register_place(bytes_read_varint(&machine->code))};
    case DW_CFA_expression:
        return read_expression(machine, CFI_AT_EXPRESSION);
    case DW_CFA_val_expression:
        return read_expression(machine, CFI_IS_EXPRESSION);
    case DW_CFA_restore_extended:
        return machine->initial.registers[number < CPU_REGISTERS ? number : 0];
    case DW_CFA_undefined:
        return (struct cfi_column){.how = CFI_UNDEFINED};
    default:
        machine->code.failed |= opcode != DW_CFA_same_value;
        return (struct cfi_column){.how = CFI_SAME};
    }
}

static void set_column(struct machine *machine, uint8_t opcode, uint64_t dwarf_number)
{
    uint64_t number = cpu_register_place(dwarf_number);
    struct cfi_column column = read_column(machine, opcode, number);
    if (number < CPU_REGISTERS)
        machine->row.registers[number] = column;
}

static void define_cfa(struct machine *machine, uint8_t opcode)
{
    struct cfi_column *cfa = &machine->row.cfa;
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        cfa->how = CFI_IS_REGISTER;
        cfa->number = cpu_register_place(bytes_read_varint(&machine->code));
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        cfa->offset = (int64_t)bytes_read_varint(&machine->code);
    else if (opcode != DW_CFA_def_cfa_register)
        cfa->offset = read_factored(machine, true);
}

static void run_extended(struct machine *machine, uint8_t opcode)
{
    struct bytes_reader *code = &machine->code;
    switch (opcode) {
    case DW_CFA_nop:
    case TOGGLE_SIGNED_RETURN: /* every return address is stripped anyway */
        break;
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        machine->location += encoding_unsigned(code, 1u << (opcode - DW_CFA_advance_loc1)) *
                             machine->entry->code_alignment;
        break;
    case DW_CFA_remember_state:
        code->failed |= machine->remembered_count == REMEMBERED_MAX;
        if (!code->failed)
            machine->remembered[machine->remembered_count++] = machine->row;
        break;
    case DW_CFA_restore_state:
        code->failed |= !machine->remembered_count;
        if (!code->failed)
            machine->row = machine->remembered[--machine->remembered_count];
        break;
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_sf ... DW_CFA_def_cfa_offset_sf:
        define_cfa(machine, opcode);
        break;
    case DW_CFA_def_cfa_expression:
        machine->row.cfa = read_expression(machine, CFI_IS_EXPRESSION);
        break;
    case DW_CFA_GNU_args_size:
        bytes_read_varint(code);
        break;
    default:
        set_column(machine, opcode, bytes_read_varint(code));
    }
}

static bool run(struct machine *machine, struct bytes_reader program, uint64_t address)
{
    machine->code = program;
    machine->location = machine->entry->start;
    while (encoding_has_more(&machine->code) && machine->location <= address) {
        uint8_t opcode = (uint8_t)encoding_unsigned(&machine->code, 1);
        uint8_t operand = opcode & OPERAND_BITS;
        if (opcode - operand == DW_CFA_advance_loc)
            machine->location += operand * machine->entry->code_alignment;
        else if (opcode - operand == DW_CFA_offset)
            set_column(machine, DW_CFA_offset_extended, operand);
        else if (opcode - operand == DW_CFA_restore)
            set_column(machine, DW_CFA_restore_extended, operand);
        else
            run_extended(machine, opcode);
    }
    return !machine->code.failed;
}

bool cfi_row_at(const struct fde *entry, uint64_t address, struct cfi_row *row)
{
    struct machine machine = {.entry = entry};
    uint64_t link = cpu_register_place(entry->return_column);

    if (link >= CPU_REGISTERS || !run(&machine, entry->common_program, address))
        return false;
    machine.initial = machine.row;
    if (!run(&machine, entry->program, address))
        return false;
    *row = machine.row;
    row->registers[CPU_PC] = row->registers[link];
    if (link != CPU_PC && row->registers[link].how == CFI_SAME)
        row->registers[CPU_PC] = (struct cfi_column){.how = CFI_IS_REGISTER, .number = link};
    return row->cfa.how != CFI_SAME;
}
