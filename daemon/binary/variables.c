/* The names of a binary's global variables, from its own symbol tables. */
#include "daemon/binary/variables.h"

#include <sys/param.h>

#include "daemon/binary/image.h"

enum {
    TABLES_MAX = 64
};

static void add_section(struct symtab *table, struct image *image, const char *section_name)
{
    Elf_Scn *section = image_find_section(image, section_name);
    GElf_Shdr header;

    if (!section || !gelf_getshdr(section, &header))
        return;
    struct image_span symbols = image_section(image, section);
    struct image_span names = image_section(image, elf_getscn(image->elf, header.sh_link));
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.bytes + at, sizeof symbol);
        const char *name = image_string(names, symbol.st_name);
        struct symtab_symbol entry = {.start = symbol.st_value - image->layout.base,
                                      .size = (uint32_t)MIN(symbol.st_size, UINT32_MAX),
                                      .rank = (uint16_t)strspn(name, "_")};
        if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && entry.size &&
            symbol.st_shndx != SHN_UNDEF)
            symtab_add(table, entry, name, strcspn(name, "@"), "");
    }
}

const struct symtab *variables_of(struct variables *variables, struct binary *binary)
{
    struct symtab *table = map_get_pointer(&variables->tables, binary_key(binary));
    struct image image;

    if (table)
        return table;
    if (variables->tables.count >= TABLES_MAX)
        variables_free(variables);
    table = memory_new(sizeof *table);
    if (binary_open_image(binary, &image)) {
        add_section(table, &image, ".symtab");
        add_section(table, &image, ".dynsym");
        image_close(&image);
    }
    symtab_settle(table);
    map_put_pointer(&variables->tables, binary_key(binary), table);
    return table;
}

void variables_free(struct variables *variables)
{
    map_each (entry, &variables->tables) {
        symtab_free(entry->pointer);
        free(entry->pointer);
    }
    map_free(&variables->tables);
}
