/* Finds a file's DWARF inflated in the disk cache, or puts it there. */
#include "daemon/symbolize/dwarf_cache.h"

#include <string.h>

#include "daemon/binary/digest.h"
#include "daemon/binary/file.h"
#include "daemon/symbolize/disk_cache.h"

enum {
    CACHED_BYTES_LEAST = 128 << 10,
    FIRST_SECTION = 2, /* after the null one, and that of these names */
};

/* A change to this list needs a new LAYOUT, since cached files hold the old one. */
#define LAYOUT 1u
static const char names[][24] = {
    ".debug_info",   ".debug_abbrev",   ".debug_line", ".debug_str",         ".debug_line_str",
    ".debug_ranges", ".debug_rnglists", ".debug_addr", ".debug_str_offsets", ".debug_types",
};

/* The start of the file. An absent section stays SHT_NULL. */
struct head {
    Elf64_Ehdr header;
    Elf64_Shdr sections[FIRST_SECTION + COUNT_OF(names)];
    char names[sizeof names];
};

static void begin_head(struct image *image, struct head *head)
{
    gelf_getehdr(image->elf, &head->header);
    head->header.e_phoff = head->header.e_phnum = 0;
    head->header.e_shoff = offsetof(struct head, sections);
    head->header.e_shnum = COUNT_OF(head->sections);
    head->header.e_shstrndx = 1;
    head->sections[1] = (Elf64_Shdr){
        .sh_type = SHT_STRTAB, .sh_offset = offsetof(struct head, names), .sh_size = sizeof names};
    memcpy(head->names, names, sizeof names);
    /* The unnamed sections get the empty name that ends the table. */
    for (size_t i = 0; i < COUNT_OF(head->sections); i++)
        head->sections[i].sh_name = sizeof names - 1;
}

static void put(uint64_t key, struct image *image)
{
    struct head head = {0};
    struct iovec parts[1 + COUNT_OF(names)] = {{&head, sizeof head}};
    size_t size = sizeof head;

    begin_head(image, &head);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Scn *section = image_find_section(image, names[i]);
        if (!section)
            continue;
        struct image_span span = image_section(image, section);
        if (!span.size)
            return;
        head.sections[FIRST_SECTION + i] = (Elf64_Shdr){.sh_name = (uint32_t)(i * sizeof *names),
                                                        .sh_type = SHT_PROGBITS,
                                                        .sh_offset = size,
                                                        .sh_size = span.size};
        parts[1 + i] = (struct iovec){(void *)span.bytes, span.size};
        size += span.size;
    }
    if (size >= CACHED_BYTES_LEAST)
        disk_cache_put(key, parts, COUNT_OF(parts));
}

struct image *dwarf_cache_open(struct cached_dwarf *cached, struct image *image)
{
    struct stat status;
    GElf_Shdr entries;

    *cached = (struct cached_dwarf){.image.fd = -1};
    if (!gelf_getshdr(image_find_section(image, ".debug_info"), &entries) ||
        !(entries.sh_flags & SHF_COMPRESSED) || fstat(image->fd, &status))
        return image;
    /* A build system may give every file one time, but it cannot set that of the last change. */
    uint64_t facts[] = {LAYOUT, binary_stamp(&status), (uint64_t)status.st_ctim.tv_sec,
                        (uint64_t)status.st_ctim.tv_nsec};
    uint64_t key = digest_of(facts, sizeof facts);

    if (disk_cache_get(key, &cached->file))
        cached->image.elf = elf_memory((char *)cached->file.bytes, cached->file.size);
    else
        put(key, image);
    return cached->image.elf ? &cached->image : image;
}

void dwarf_cache_close(struct cached_dwarf *cached)
{
    elf_end(cached->image.elf);
    mapped_file_close(&cached->file);
}
