/* Runs a function's call frame program up to one address. fde_index.h says why libdw does not. */
#ifndef PROFD_UNWIND_CFI_H
#define PROFD_UNWIND_CFI_H

#include "daemon/binary/fde_index.h"
#include "daemon/cpu/cpu.h"

/* How to get a register's value in the caller. The CFA is the caller's stack pointer. */
enum cfi_how {
    CFI_SAME,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* stored at CFA + offset */
    CFI_IS_OFFSET,     /* CFA + offset */
    CFI_IS_REGISTER,   /* the register `number`, + offset */
    CFI_AT_EXPRESSION, /* stored where the expression says */
    CFI_IS_EXPRESSION,
};

struct cfi_column {
    enum cfi_how how;
    uint64_t number;
    int64_t offset;
    struct bytes_reader expression;
};

struct cfi_row {
    struct cfi_column cfa, registers[CPU_REGISTERS];
};

/* False if the program is damaged. */
bool cfi_row_at(const struct fde *entry, uint64_t address, struct cfi_row *row);

#endif
