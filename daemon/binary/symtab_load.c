/* Fills a symbol table from all that a binary and its debug file have. */
#include "daemon/binary/symtab_load.h"

#include <sys/param.h>

#include "daemon/base/encoding.h"
#include "daemon/binary/go_symbols.h"
#include "daemon/binary/mini_debug_info.h"
#include "daemon/binary/plt_symbols.h"

enum {
    RANK_UNSIZED = 1 << 15,
    RANK_LOCAL = 1 << 14,
    RANK_UNDERSCORE = 1 << 12,
};

/* The name that a programmer would write: exported, with few underscores, and short. */
static uint16_t rank_of(const Elf64_Sym *symbol, const char *name, size_t length)
{
    size_t underscores = MIN(strspn(name, "_"), 3);
    return (uint16_t)((symbol->st_size ? 0 : RANK_UNSIZED) |
                      (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : 0) |
                      underscores * RANK_UNDERSCORE | MIN(length, RANK_UNDERSCORE - 1));
}

/* How far a label of no size can reach: to the end of its section, if that holds code. */
static uint64_t reach_of(struct image *image, const Elf64_Sym *symbol)
{
    GElf_Shdr section;
    if (!gelf_getshdr(elf_getscn(image->elf, symbol->st_shndx), &section) ||
        !(section.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - section.sh_addr >= section.sh_size)
        return 0;
    return section.sh_addr + section.sh_size - symbol->st_value;
}

/* As NASM writes `.loop` in `copy`: "copy.loop"; or "$x", which only marks where code starts. */
static bool is_inner_label(const Elf64_Sym *symbol, const char *name)
{
    return symbol->st_info == ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE) && !symbol->st_size &&
           (strchr(name, '.') || *name == '$');
}

/* `reach` stands in for the size of a symbol that has none. */
static void add_symbol(struct symtab *table, const struct image *image, const Elf64_Sym *symbol,
                       const char *name, uint64_t reach)
{
    int type = ELF64_ST_TYPE(symbol->st_info);
    size_t length = strcspn(name, "@"); /* a version follows */
    struct symtab_symbol entry = {.start = symbol->st_value - image->layout.base,
                                  .size = (uint32_t)MIN(symbol->st_size ?: reach, UINT32_MAX),
                                  .rank = rank_of(symbol, name, length),
                                  .unsized = !symbol->st_size};

    if (entry.size && symbol->st_shndx != SHN_UNDEF && !is_inner_label(symbol, name) &&
        (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE))
        symtab_add(table, entry, name, length, "");
}

/* Only in a complete table does the next symbol show where a label ends. */
static void add_symbols(struct symtab *table, struct image *image, struct image_span symbols,
                        struct image_span names, bool complete)
{
    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.bytes + at, sizeof symbol);
        add_symbol(table, image, &symbol, image_string(names, symbol.st_name),
                   complete && !symbol.st_size ? reach_of(image, &symbol) : 0);
    }
}

static void add_mini_debug_info(struct symtab *table, struct image *image)
{
    struct mini_debug_info info;
    Elf64_Sym symbol;

    mini_debug_info_open(&info, image);
    for (const char *name; (name = mini_debug_info_next(&info, &symbol));)
        add_symbol(table, image, &symbol, name, 0);
    mini_debug_info_close(&info);
}

static bool add_section(struct symtab *table, struct image *image, const char *name, bool complete)
{
    Elf_Scn *section = image ? image_find_section(image, name) : NULL;
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header))
        return false;
    add_symbols(table, image, image_section(image, section),
                image_section(image, elf_getscn(image->elf, header.sh_link)), complete);
    return true;
}

static uint64_t dynamic_value(struct image_span dynamic, uint64_t tag)
{
    struct bytes_reader reader = encoding_reader(dynamic.bytes, dynamic.size, 0);
    for (uint64_t found; (found = encoding_unsigned(&reader, 8)) != DT_NULL;) {
        uint64_t value = encoding_unsigned(&reader, 8);
        if (found == tag)
            return value;
    }
    return 0;
}

static struct image_span dynamic_table(struct image *image, struct image_span dynamic, uint64_t tag,
                                       uint64_t size)
{
    uint64_t pointer = dynamic_value(dynamic, tag);
    return image_at(image, pointer - image->layout.base, pointer ? size : 0);
}

/* A GNU hash table does not hold the count: the last symbol ends the chain that starts last. */
static uint64_t count_hashed(struct image_span table)
{
    struct bytes_reader reader = encoding_reader(table.bytes, table.size, 0);
    uint64_t buckets = encoding_unsigned(&reader, 4), first = encoding_unsigned(&reader, 4);
    uint64_t filter_words = encoding_unsigned(&reader, 4), last = 0;

    bytes_read(&reader, 4 + filter_words * 8);
    for (; buckets && !reader.failed; buckets--) {
        uint64_t start = encoding_unsigned(&reader, 4);
        last = MAX(last, start);
    }
    if (last < first)
        return 0;
    bytes_read(&reader, (last - first) * 4);
    while (!(encoding_unsigned(&reader, 4) & 1) && !reader.failed)
        last++;
    return reader.failed ? 0 : last + 1;
}

/* .dynsym as the loader finds it, for an image that has no sections. */
static void add_dynamic(struct symtab *table, struct image *image)
{
    enum {
        HASH_BYTES_MAX = 16 << 20
    };
    struct image_span dynamic = image_segment(image, PT_DYNAMIC);
    struct image_span hash = dynamic_table(image, dynamic, DT_HASH, 8);
    struct bytes_reader chains = encoding_reader(hash.bytes, hash.size, 4);
    uint64_t count =
        encoding_unsigned(&chains, 4)
            ?: count_hashed(dynamic_table(image, dynamic, DT_GNU_HASH, HASH_BYTES_MAX));

    add_symbols(table, image, dynamic_table(image, dynamic, DT_SYMTAB, count * sizeof(Elf64_Sym)),
                dynamic_table(image, dynamic, DT_STRTAB, dynamic_value(dynamic, DT_STRSZ)), false);
}

void symtab_load(struct symtab *table, struct image *image, struct image *debug)
{
    if (!add_section(table, image, ".symtab", true) &&
        !add_section(table, debug, ".symtab", true)) {
        go_symbols_add(table, image);
        add_mini_debug_info(table, image);
    }
    if (!add_section(table, image, ".dynsym", false))
        add_dynamic(table, image);
    symtab_settle(table);

    struct symtab stubs = {.symbols = {0}};
    plt_symbols_add(&stubs, image, table);
    vec_each (stub, &stubs.symbols)
        symtab_add(table, *stub, symtab_name(&stubs, stub), strlen(symtab_name(&stubs, stub)),
                   "@plt");
    if (stubs.symbols.count)
        symtab_settle(table);
    symtab_free(&stubs);
}
