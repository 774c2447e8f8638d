/* One ELF file, known by its build ID. Counted references; safe on any thread. */
#ifndef PROFD_BINARY_BINARY_H
#define PROFD_BINARY_BINARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "daemon/binary/id.h"

/*
 * An "address" in a binary is an ELF virtual address less that of the first loaded segment, as
 * the viewer counts them.
 */
struct binary;
struct fde_index;
struct image;

struct binary *binary_retain(struct binary *binary);
void binary_release(struct binary *binary); /* takes NULL */

/* The build ID, or a hash of the content where there is none. See also binary_tell_apart. */
const char *binary_id(const struct binary *binary);

/* The address of the first byte of an executable mapping made at this offset in the file. */
bool binary_address_of_mapping(const struct binary *binary, uint64_t file_offset,
                               uint64_t *address);

/* The raw name that the file's own symbol tables give an address, or NULL. Needs no DWARF. */
const char *binary_symbol_at(struct binary *binary, uint64_t address);

/* Where that symbol starts. */
bool binary_symbol_start(struct binary *binary, uint64_t address, uint64_t *start);

/* The same by its name. It reads the whole table. */
bool binary_symbol_named(struct binary *binary, const char *name, uint64_t *start);

/* A hash of the ID and of how much the file holds, to key what is worked out from it. */
uint64_t binary_key(const struct binary *binary);

/* Like the key, but it also tells a later build with the same ID, and a copy from its original. */
uint64_t binary_version(struct binary *binary);

uint64_t binary_entry(const struct binary *binary); /* 0 if there is none */
bool binary_is_go(const struct binary *binary);
unsigned binary_machine(const struct binary *binary); /* ELF's e_machine */

/* Where each executable segment starts. False past the last. */
bool binary_code_segment(const struct binary *binary, size_t index, uint64_t *address);

/* Reads at most size bytes of the segment that holds the address. Returns how many. */
size_t binary_read(struct binary *binary, uint64_t address, void *bytes, size_t size);

/* Read on first use, and lasts as long as the binary. NULL if the file was overwritten. */
const struct fde_index *binary_fde_index(struct binary *binary);

/* Opens the file for the caller alone. False if it was overwritten. */
bool binary_open_image(struct binary *binary, struct image *image);

#endif
