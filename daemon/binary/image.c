/* Bounded reads from an ELF file that is not trusted. */
#include "daemon/binary/image.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/cpu/machines.h"

enum {
    SEGMENTS_MAX = 256,
    NOTES_BYTES_MAX = 1 << 20,
    ID_BYTES_MIN = 4,
};

static bool read_segment(struct image *image, int index, GElf_Phdr *segment)
{
    return index < SEGMENTS_MAX && gelf_getphdr(image->elf, index, segment);
}

static bool read_layout(struct image *image)
{
    struct image_layout *layout = &image->layout;
    GElf_Ehdr header;
    GElf_Phdr segment;

    if (!gelf_getehdr(image->elf, &header) || !machines_find(header.e_machine) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    for (int i = 0; read_segment(image, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            vec_push(&layout->segments, segment);
    layout->machine = header.e_machine;
    layout->base = layout->segments.count ? layout->segments.items[0].p_vaddr : 0;
    layout->entry = header.e_entry ? header.e_entry - layout->base : 0;
    return true;
}

bool image_open(struct image *image, int fd, bool mapped)
{
    *image = (struct image){.fd = fd};
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    image->elf = elf_begin(fd, mapped ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    if (!image->elf) {
        close(fd);
        return false;
    }
    if (read_layout(image))
        return true;
    image_close(image);
    return false;
}

void image_close(struct image *image)
{
    if (image->elf) {
        elf_end(image->elf);
        close(image->fd);
    }
    vec_free(&image->layout.segments);
    *image = (struct image){.fd = -1};
}

uint64_t image_locate(const struct image_layout *layout, uint64_t address, uint64_t *file_offset)
{
    vec_each (segment, &layout->segments) {
        uint64_t within = address + layout->base - segment->p_vaddr;
        if (within < segment->p_filesz) {
            *file_offset = segment->p_offset + within;
            return segment->p_filesz - within;
        }
    }
    return 0;
}

static struct image_span span_of(const Elf_Data *data, uint64_t address)
{
    if (!data || !data->d_buf)
        return (struct image_span){0};
    return (struct image_span){data->d_buf, data->d_size, address};
}

static Elf_Data *read_chunk(struct image *image, uint64_t offset, uint64_t size, Elf_Type type)
{
    if (!size || size > IMAGE_SPAN_MAX || offset > INT64_MAX)
        return NULL;
    return elf_getdata_rawchunk(image->elf, (int64_t)offset, size, type);
}

struct image_span image_at(struct image *image, uint64_t address, uint64_t size)
{
    uint64_t offset = 0, left = image_locate(&image->layout, address, &offset);
    return span_of(read_chunk(image, offset, MIN(size, left), ELF_T_BYTE), address);
}

struct image_span image_segment(struct image *image, uint32_t type)
{
    GElf_Phdr segment;
    for (int i = 0; read_segment(image, i, &segment); i++)
        if (segment.p_type == type)
            return image_at(image, segment.p_vaddr - image->layout.base, segment.p_filesz);
    return (struct image_span){0};
}

const char *image_section_name(struct image *image, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    if (!gelf_getshdr(section, header) || elf_getshdrstrndx(image->elf, &names))
        return "";
    return elf_strptr(image->elf, names, header->sh_name) ?: "";
}

Elf_Scn *image_find_section(struct image *image, const char *name)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        const char *found = image_section_name(image, section, &header);
        bool same =
            strncmp(found, ".zdebug", 7) ? !strcmp(found, name) : !strcmp(found + 2, name + 1);
        if (same && header.sh_type != SHT_NOBITS && header.sh_size)
            return section;
    }
    return NULL;
}

static bool inflate_section(Elf_Scn *section)
{
    GElf_Chdr packed;
    return gelf_getchdr(section, &packed) && packed.ch_size <= IMAGE_SPAN_MAX &&
           elf_compress(section, 0, 0) >= 0;
}

uint32_t image_compression(Elf_Scn *section)
{
    GElf_Chdr packed;
    return gelf_getchdr(section, &packed) ? packed.ch_type : 0;
}

struct image_span image_section(struct image *image, Elf_Scn *section)
{
    GElf_Shdr header = {0};

    if (!section)
        return (struct image_span){0};
    const char *name = image_section_name(image, section, &header);
    if (header.sh_size > IMAGE_SPAN_MAX ||
        (header.sh_flags & SHF_COMPRESSED && !inflate_section(section)))
        return (struct image_span){0};
    if (!strncmp(name, ".zdebug", 7))
        elf_compress_gnu(section, 0, 0);
    return span_of(elf_getdata(section, NULL), header.sh_addr - image->layout.base);
}

static struct image_span find_note(Elf_Data *notes, const char *owner, uint32_t type)
{
    GElf_Nhdr note;
    size_t at = 0, name, content, length = strlen(owner) + 1;

    while (notes && (at = gelf_getnote(notes, at, &note, &name, &content))) {
        const uint8_t *bytes = notes->d_buf;
        if (note.n_type == type && note.n_namesz >= length && !memcmp(bytes + name, owner, length))
            return (struct image_span){bytes + content, note.n_descsz, 0};
    }
    return (struct image_span){0};
}

/* A debug file's segments may be stale, and an image from memory has no sections. */
struct image_span image_note(struct image *image, const char *owner, uint32_t type)
{
    struct image_span found = {0};
    GElf_Shdr header;
    GElf_Phdr segment;

    for (Elf_Scn *section = NULL; !found.size && (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
            header.sh_size <= NOTES_BYTES_MAX)
            found = find_note(elf_getdata(section, NULL), owner, type);
    for (int i = 0; !found.size && read_segment(image, i, &segment); i++)
        if (segment.p_type == PT_NOTE && segment.p_filesz <= NOTES_BYTES_MAX) {
            Elf_Type form = segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR;
            found =
                find_note(read_chunk(image, segment.p_offset, segment.p_filesz, form), owner, type);
        }
    return found;
}

const char *image_string(struct image_span table, uint64_t offset)
{
    if (offset >= table.size || !memchr(table.bytes + offset, 0, table.size - offset))
        return "";
    return (const char *)table.bytes + offset;
}

bool image_format_id(const void *bytes, size_t size, char id[BINARY_ID_SIZE])
{
    if (size < ID_BYTES_MIN)
        return false;
    for (size_t i = 0; i < MIN(size, BINARY_ID_SIZE / 2); i++)
        snprintf(id + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return true;
}

bool image_build_id(struct image *image, char id[BINARY_ID_SIZE])
{
    struct image_span note = image_note(image, "GNU", NT_GNU_BUILD_ID);
    return image_format_id(note.bytes, note.size, id);
}
