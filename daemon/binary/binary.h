/* One ELF file, known by its build ID. Counted references; safe on any thread. */
#ifndef PROFD_BINARY_BINARY_H
#define PROFD_BINARY_BINARY_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BINARY_ID_SIZE = 65
};

/*
 * An "address" in a binary is an ELF virtual address less that of the first loaded segment, as
 * the viewer counts them.
 */
struct binary;

struct binary *binary_retain(struct binary *binary);
void binary_release(struct binary *binary); /* takes NULL */

/* Lower-case hex: the build ID, or a hash of the content where there is none. */
const char *binary_id(const struct binary *binary);

/* The address of the first byte of an executable mapping made at this offset in the file. */
bool binary_address_of_mapping(const struct binary *binary, uint64_t file_offset,
                               uint64_t *address);

/* The raw name that the file's own symbol tables give an address, or NULL. Needs no DWARF. */
const char *binary_symbol_at(struct binary *binary, uint64_t address);

#endif
