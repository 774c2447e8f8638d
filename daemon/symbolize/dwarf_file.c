/* One file's DWARF, opened with libdw, and the attributes of its entries. */
#include "daemon/symbolize/dwarf_file.h"

#include <dwarf.h>

#include "daemon/base/encoding.h"

enum {
    COMPRESSED_BY_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    REFERENCES_MAX = 16,
};

/* libdw inflates every section that it knows when it opens a file, and these go unread. */
static void hide_unused_sections(struct image *image)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_frame",    ".debug_pubnames",
                                         ".debug_aranges"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        Elf_Scn *section = image_find_section(image, unused[i]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* libdw skips a section that it cannot inflate, and trusts each string to end inside its own. */
static enum missing_names check_section(struct image *image, const char *name)
{
    Elf_Scn *section = image_find_section(image, name);
    struct image_span span = image_section(image, section);

    if (!section || (span.size && !(strstr(name, "str") && span.bytes[span.size - 1])))
        return MISSING_NOTHING;
    return image_compression(section) == COMPRESSED_BY_ZSTD ? MISSING_ZSTD : MISSING_SOUND_DWARF;
}

static uint64_t dwarf_bytes(struct image *image)
{
    uint64_t bytes = 0;
    GElf_Shdr header = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (strstr(image_section_name(image, section, &header), "debug_") &&
            header.sh_type != SHT_NOBITS)
            bytes += header.sh_size;
    return bytes;
}

static enum missing_names open_image(struct dwarf_file *file, struct image *image, Dwarf **dwarf,
                                     struct image_span *entries)
{
    static const char *const needed[] = {".debug_info", ".debug_abbrev", ".debug_line",
                                         ".debug_str", ".debug_line_str"};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        enum missing_names missing = check_section(image, needed[i]);
        if (missing)
            return missing;
    }
    hide_unused_sections(image);
    *dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    *entries = image_section(image, image_find_section(image, ".debug_info"));
    file->bytes += dwarf_bytes(image);
    return *dwarf ? MISSING_NOTHING : MISSING_SOUND_DWARF;
}

enum missing_names dwarf_file_open(struct dwarf_file *file, struct image *image,
                                   struct image *shared)
{
    *file = (struct dwarf_file){0};
    image = dwarf_cache_open(&file->cached, image);
    if (shared)
        shared = dwarf_cache_open(&file->shared_cached, shared);
    enum missing_names missing = open_image(file, image, &file->dwarf, &file->entries);
    if (!missing && shared &&
        !(missing = open_image(file, shared, &file->shared, &file->shared_entries)))
        dwarf_setalt(file->dwarf, file->shared);
    return missing;
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    dwarf_end(file->shared);
    dwarf_cache_close(&file->cached);
    dwarf_cache_close(&file->shared_cached);
}

/* From an attribute's value to the end of its section, if that is one of the file's own. */
static struct bytes_reader value_of(const struct dwarf_file *file, const Dwarf_Attribute *attribute)
{
    struct image_span span =
        dwarf_cu_getdwarf(attribute->cu) == file->shared ? file->shared_entries : file->entries;
    return encoding_reader(span.bytes, span.size,
                           (uintptr_t)attribute->valp - (uintptr_t)span.bytes);
}

/* libdw looks for the target of DWARF 5's reference to a shared file in the wrong file. */
static Dwarf_Die *follow(const struct dwarf_file *file, Dwarf_Attribute *reference, Dwarf_Die *to)
{
    if (reference->form != DW_FORM_ref_sup4 && reference->form != DW_FORM_ref_sup8)
        return dwarf_formref_die(reference, to);
    struct bytes_reader value = value_of(file, reference);
    uint64_t offset = encoding_unsigned(&value, reference->form == DW_FORM_ref_sup4 ? 4 : 8);
    return value.failed ? NULL : dwarf_offdie(file->shared, offset, to);
}

Dwarf_Attribute *dwarf_file_attribute(const struct dwarf_file *file, Dwarf_Die *die, unsigned name,
                                      Dwarf_Attribute *attribute)
{
    Dwarf_Die referred;
    for (int references = 0; die && references < REFERENCES_MAX; references++) {
        if (dwarf_attr(die, name, attribute))
            return attribute;
        if (!dwarf_attr(die, DW_AT_abstract_origin, attribute) &&
            !dwarf_attr(die, DW_AT_specification, attribute))
            break;
        die = follow(file, attribute, &referred);
    }
    return NULL;
}

const char *dwarf_file_text(const struct dwarf_file *file, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    if (!dwarf_file_attribute(file, die, name, &attribute))
        return NULL;
    struct bytes_reader value = value_of(file, &attribute);
    if (attribute.form == DW_FORM_string && !value.failed &&
        !memchr(value.at, 0, (size_t)(value.end - value.at)))
        return NULL;
    return dwarf_formstring(&attribute);
}
