/* Inflates a file's DWARF, or finds it inflated in the disk cache. */
#include "daemon/symbolize/inflated_dwarf.h"

#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/binary/digest.h"
#include "daemon/binary/file.h"
#include "daemon/symbolize/disk_cache.h"

enum {
    CACHED_BYTES_LEAST = 1 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    DEFLATE_RATIO_MAX = 1032,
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

/* Returns the size of the file, or 0 if a section is not for this module. */
static size_t lay_out(struct image *image, struct head *head)
{
    size_t size = sizeof *head;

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

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Elf_Scn *section = image_find_section(image, names[i]);
        GElf_Shdr stored = {0};
        if (!section)
            continue;
        if (strcmp(image_section_name(image, section, &stored), names[i]) != 0 ||
            stored.sh_size > IMAGE_SPAN_MAX)
            return 0;
        Elf64_Chdr packed = {.ch_type = ELFCOMPRESS_ZLIB, .ch_size = stored.sh_size};
        if (stored.sh_flags & SHF_COMPRESSED &&
            pread(image->fd, &packed, sizeof packed, (off_t)stored.sh_offset) != sizeof packed)
            return 0;
        if (packed.ch_type != ELFCOMPRESS_ZLIB ||
            packed.ch_size > MIN(IMAGE_SPAN_MAX, stored.sh_size * DEFLATE_RATIO_MAX))
            return 0;
        head->sections[FIRST_SECTION + i] = (Elf64_Shdr){.sh_name = (uint32_t)(i * sizeof *names),
                                                         .sh_type = SHT_PROGBITS,
                                                         .sh_offset = size,
                                                         .sh_size = packed.ch_size};
        size += packed.ch_size;
    }
    return size;
}

static bool fill_section(struct libdeflate_decompressor *inflater, Elf_Scn *section, uint8_t *to,
                         size_t size)
{
    GElf_Shdr stored;
    Elf_Data *data = elf_rawdata(section, NULL);

    if (!data || !data->d_buf || !gelf_getshdr(section, &stored))
        return false;
    if (!(stored.sh_flags & SHF_COMPRESSED))
        return data->d_size == size && memcpy(to, data->d_buf, size);
    return data->d_size > sizeof(Elf64_Chdr) &&
           libdeflate_zlib_decompress(inflater, (Elf64_Chdr *)data->d_buf + 1,
                                      data->d_size - sizeof(Elf64_Chdr), to, size,
                                      NULL) == LIBDEFLATE_SUCCESS;
}

static bool fill(struct mapped_file *file, struct image *image, const struct head *head,
                 size_t size)
{
    /* Small pages would take as long to fault in as to fill. */
    size_t room = size < HUGE_PAGE_BYTES ? size : roundup(size, HUGE_PAGE_BYTES);
    uint8_t *bytes = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (bytes == MAP_FAILED)
        return false;
    *file = (struct mapped_file){bytes, room};
    madvise(bytes, room, MADV_HUGEPAGE);
    memcpy(bytes, head, sizeof *head);

    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool whole = inflater;
    for (size_t i = 0; whole && i < COUNT_OF(names); i++) {
        const Elf64_Shdr *section = &head->sections[FIRST_SECTION + i];
        whole = !section->sh_type || fill_section(inflater, image_find_section(image, names[i]),
                                                  bytes + section->sh_offset, section->sh_size);
    }
    libdeflate_free_decompressor(inflater);
    return whole;
}

bool inflated_dwarf_open(struct inflated_dwarf *inflated, struct image *image)
{
    struct head head = {0};
    struct stat status;
    GElf_Shdr entries;

    *inflated = (struct inflated_dwarf){.image.fd = -1};
    if (!gelf_getshdr(image_find_section(image, ".debug_info"), &entries) ||
        !(entries.sh_flags & SHF_COMPRESSED) || fstat(image->fd, &status))
        return false;
    size_t size = lay_out(image, &head);
    /* A build system may give every file one time, but it cannot set that of the last change. */
    uint64_t facts[] = {LAYOUT, binary_stamp(&status), (uint64_t)status.st_ctim.tv_sec,
                        (uint64_t)status.st_ctim.tv_nsec};
    uint64_t key = digest_of(facts, sizeof facts);
    bool is_dear = size >= CACHED_BYTES_LEAST;

    if (!is_dear || !disk_cache_get(key, &inflated->file)) {
        if (!size || !fill(&inflated->file, image, &head, size))
            return false;
        if (is_dear)
            disk_cache_put(key, inflated->file.bytes, size);
    }
    inflated->image.elf = elf_memory((char *)inflated->file.bytes, inflated->file.size);
    return inflated->image.elf;
}

void inflated_dwarf_close(struct inflated_dwarf *inflated)
{
    elf_end(inflated->image.elf);
    mapped_file_close(&inflated->file);
}
