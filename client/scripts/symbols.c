/* Looks names up in a binary's GNU hash table, in another process. */
#include "client/scripts/symbols.h"

#include <elf.h>
#include <string.h>

#include "client/os/proc.h"
#include "client/scripts/memory.h"

enum {
    SEGMENTS_MAX = 32,
    TAGS_MAX = 128,
    CHAIN_MAX = 256,
    NAME_SIZE = 64,
};

struct table {
    pid_t tid;
    uint64_t bias, hashes, symbols, names;
};

static void read_tags(struct table *table, uint64_t address)
{
    Elf64_Dyn tags[TAGS_MAX] = {0};

    script_read(table->tid, address, tags, sizeof tags);
    for (const Elf64_Dyn *tag = tags; tag < tags + TAGS_MAX && tag->d_tag; tag++) {
        /* glibc's loader relocates these in place, and musl's does not. */
        uint64_t place = tag->d_un.d_ptr + (tag->d_un.d_ptr < table->bias ? table->bias : 0);
        if (tag->d_tag == DT_GNU_HASH)
            table->hashes = place;
        else if (tag->d_tag == DT_SYMTAB)
            table->symbols = place;
        else if (tag->d_tag == DT_STRTAB)
            table->names = place;
    }
}

/* `start` is where its first byte is mapped. False until its tables are mapped too. */
static bool open_table(struct table *table, pid_t tid, uint64_t start)
{
    Elf64_Ehdr header = {0};
    Elf64_Phdr segments[SEGMENTS_MAX] = {0};

    *table = (struct table){.tid = tid};
    script_read(tid, start, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_phnum > SEGMENTS_MAX)
        return false;
    script_read(tid, start + header.e_phoff, segments, header.e_phnum * sizeof *segments);
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_LOAD && !segments[i].p_offset)
            table->bias = start - segments[i].p_vaddr;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            read_tags(table, table->bias + segments[i].p_vaddr);
    return table->hashes && table->symbols && table->names;
}

static uint32_t read_number(const struct table *table, uint64_t address)
{
    uint32_t number = 0;

    script_read(table->tid, address, &number, sizeof number);
    return number;
}

static uint64_t address_if_named(const struct table *table, uint64_t index, const char *name)
{
    Elf64_Sym symbol = {0};
    char found[NAME_SIZE] = "";

    script_read(table->tid, table->symbols + index * sizeof symbol, &symbol, sizeof symbol);
    script_read(table->tid, table->names + symbol.st_name, found, sizeof found - 1);
    return symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0 ? table->bias + symbol.st_value
                                                                    : 0;
}

static uint64_t look_up(const struct table *table, const char *name)
{
    struct {
        uint32_t buckets, first_symbol, filter_words, filter_shift;
    } header = {0};
    uint32_t hash = 5381;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    if (!table->hashes || !script_read(table->tid, table->hashes, &header, sizeof header) ||
        !header.buckets)
        return 0;
    uint64_t buckets = table->hashes + sizeof header + header.filter_words * sizeof(uint64_t);
    uint64_t chains = buckets + header.buckets * sizeof hash;
    uint64_t first = read_number(table, buckets + hash % header.buckets * sizeof hash);
    for (uint64_t index = first; first && index < first + CHAIN_MAX; index++) {
        uint32_t link = read_number(table, chains + (index - header.first_symbol) * sizeof hash);
        uint64_t address = (link | 1) == (hash | 1) ? address_if_named(table, index, name) : 0;
        if (address || link & 1)
            return address;
    }
    return 0;
}

struct binaries {
    const char *stem;
    uint64_t program, library;
};

static void note_binary(void *context, const struct os_mapping *mapping)
{
    struct binaries *binaries = context;
    const char *name = basename(mapping->path);
    size_t length = strlen(binaries->stem);

    if (mapping->offset || !mapping->inode)
        return;
    /* The program is mapped lowest, unless its stack has no limit. */
    if (!binaries->program ||
        (strncmp(name, binaries->stem, length) == 0 && strstr(mapping->path, "/bin/")))
        binaries->program = mapping->start;
    /* libpython3.so only leads to the real one. */
    if (strncmp(name, "lib", 3) == 0 && strncmp(name + 3, binaries->stem, length) == 0 &&
        strcmp(name, "libpython3.so") != 0)
        binaries->library = mapping->start;
}

bool script_symbols_find(pid_t tid, const char *stem, const char *const *names, size_t count,
                         uint64_t *addresses)
{
    struct binaries binaries = {.stem = stem};
    struct table program, library;

    os_each_mapping(tid, note_binary, &binaries);
    open_table(&program, tid, binaries.program);
    if (!open_table(&library, tid, binaries.library) && binaries.library)
        return false;
    /* A program may have its own copy of a library's variable. */
    for (size_t i = 0; i < count; i++)
        addresses[i] = look_up(&program, names[i]) ?: look_up(&library, names[i]);
    return true;
}
