/* Names for kernel addresses, where this user may know them. */
#ifndef PROFD_SYMBOLIZE_KERNEL_H
#define PROFD_SYMBOLIZE_KERNEL_H

#include <stdint.h>

struct kernel_symbols;

/* Reads /proc/kallsyms. The table is empty if its addresses are hidden. */
struct kernel_symbols *kernel_symbols_new(void);
void kernel_symbols_free(struct kernel_symbols *symbols); /* takes NULL */

/* NULL if unknown. */
const char *kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address);

#endif
