/* Bounded reads from an ELF file that is not trusted. Used by one thread at a time. */
#ifndef PROFD_BINARY_IMAGE_H
#define PROFD_BINARY_IMAGE_H

#include <gelf.h>
#include <stdbool.h>

#include "daemon/base/vec.h"
#include "daemon/binary/id.h"

enum {
    IMAGE_SPAN_MAX = 512 << 20, /* a larger table is left unread */
};

/* Its bytes last until image_close. Empty if what was asked for is absent or damaged. */
struct image_span {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
};

/* The loaded segments, which turn addresses into places in the file. */
struct image_layout {
    VEC(GElf_Phdr) segments;
    uint64_t base;  /* the virtual address of address 0 */
    uint64_t entry; /* as an address; 0 if there is none */
    unsigned machine;
};

struct image {
    int fd;
    Elf *elf;
    struct image_layout layout;
};

/*
 * Takes the descriptor, even on failure. Only a file that nobody rewrites in place may be mapped,
 * since reading a mapping past a new end of file is fatal.
 */
bool image_open(struct image *image, int fd, bool mapped);
void image_close(struct image *image); /* takes a zeroed or a closed one */

/* How many bytes of the file follow an address in its segment, and from where. */
uint64_t image_locate(const struct image_layout *layout, uint64_t address, uint64_t *file_offset);

/* At most size bytes from an address. */
struct image_span image_at(struct image *image, uint64_t address, uint64_t size);

/* The first segment of a type, such as PT_DYNAMIC. */
struct image_span image_segment(struct image *image, uint32_t type);

/* A section that has content, or NULL. ".debug_x" also finds ".zdebug_x". */
Elf_Scn *image_find_section(struct image *image, const char *name);
const char *image_section_name(struct image *image, Elf_Scn *section, GElf_Shdr *header);

/* Decompressed; empty if this libelf does not know the method. Takes NULL. */
struct image_span image_section(struct image *image, Elf_Scn *section);

/* The ELFCOMPRESS_ method of a section that is still compressed, else 0. Takes NULL. */
uint32_t image_compression(Elf_Scn *section);

/* The content of the first note with this owner and type. */
struct image_span image_note(struct image *image, const char *owner, uint32_t type);

/* The string at an offset in a table, or "". */
const char *image_string(struct image_span table, uint64_t offset);

/* Writes the bytes of an ID as hex. False if there are too few of them to tell files apart. */
bool image_format_id(const void *bytes, size_t size, char id[BINARY_ID_SIZE]);
bool image_build_id(struct image *image, char id[BINARY_ID_SIZE]);

#endif
