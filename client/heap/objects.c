/* Reads the dynamic sections of what is loaded. dlsym allocates, and gives no symbol to change. */
#include "client/heap/objects.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "client/os/syscall.h"

struct walk {
    bool (*visit)(const struct heap_object *object, void *context);
    void *context;
    size_t seen;
};

static uintptr_t value_of(const ElfW(Dyn) * entry, ElfW(Sxword) tag)
{
    while (entry->d_tag && entry->d_tag != tag)
        entry++;
    return entry->d_tag ? entry->d_un.d_val : 0;
}

/* The loader has added the base already, unless the section is read-only. */
static void *table_of(uintptr_t base, const ElfW(Dyn) * entries, ElfW(Sxword) tag)
{
    uintptr_t address = value_of(entries, tag);
    return (void *)(address && address < base ? address + base : address);
}

static void read_dynamic(struct heap_object *object, const ElfW(Dyn) * entries)
{
    const ElfW(Rela) *data = table_of(object->base, entries, DT_RELA);
    const ElfW(Rela) *calls = table_of(object->base, entries, DT_JMPREL);

    object->symbols = table_of(object->base, entries, DT_SYMTAB);
    object->names = table_of(object->base, entries, DT_STRTAB);
    object->gnu_hash = table_of(object->base, entries, DT_GNU_HASH);
    object->hash = table_of(object->base, entries, DT_HASH);
    if (object->is_program || value_of(entries, DT_FLAGS_1) & DF_1_NODELETE)
        object->unloadable_as = NULL;
    /* The first ones name no symbol. */
    if (data)
        object->data =
            (struct heap_relocations){data + value_of(entries, DT_RELACOUNT),
                                      data + value_of(entries, DT_RELASZ) / sizeof *data};
    if (calls)
        object->calls = (struct heap_relocations){calls, calls + value_of(entries, DT_PLTRELSZ) /
                                                                     sizeof *calls};
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *context)
{
    struct walk *walk = context;
    struct heap_object object = {.base = info->dlpi_addr,
                                 .segments = info->dlpi_phdr,
                                 .segments_end = info->dlpi_phdr + info->dlpi_phnum,
                                 .is_program = walk->seen++ == 0,
                                 .unloadable_as = info->dlpi_name};

    (void)size;
    for (const ElfW(Phdr) *segment = object.segments; segment < object.segments_end; segment++)
        if (segment->p_type == PT_DYNAMIC)
            read_dynamic(&object, (const void *)(object.base + segment->p_vaddr));
    return object.symbols && object.names && walk->visit(&object, walk->context);
}

void heap_objects_each(bool (*visit)(const struct heap_object *object, void *context),
                       void *context)
{
    dl_iterate_phdr(visit_object, &(struct walk){visit, context, 0});
}

struct search {
    const char *name;
    struct heap_object *definer;
    ElfW(Sym) * found;
};

static bool check_symbol(const struct heap_object *object, uint32_t index, struct search *search)
{
    ElfW(Sym) *symbol = &object->symbols[index];

    if (symbol->st_shndx == SHN_UNDEF || strcmp(object->names + symbol->st_name, search->name) != 0)
        return false;
    *search->definer = *object;
    search->found = symbol;
    return true;
}

static bool search_object(const struct heap_object *object, void *context)
{
    struct search *search = context;
    const uint32_t *table = object->gnu_hash;
    uint32_t hash = 5381;

    if (!table) {
        for (uint32_t i = 0; object->hash && i < object->hash[1]; i++)
            if (check_symbol(object, i, search))
                return true;
        return false;
    }
    for (const char *at = search->name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t bucket_count = table[0], first_hashed = table[1];
    const uint32_t *buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i; i++) {
        if (check_symbol(object, i, search))
            return true;
        if (buckets[bucket_count + i - first_hashed] & 1)
            break;
    }
    return false;
}

ElfW(Sym) * heap_objects_find(const char *name, struct heap_object *definer)
{
    struct search search = {name, definer, NULL};

    heap_objects_each(search_object, &search);
    return search.found;
}

static const ElfW(Phdr) * segment_at(const struct heap_object *object, uintptr_t address)
{
    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++)
        if (segment->p_type == PT_LOAD &&
            address - (object->base + segment->p_vaddr) < segment->p_memsz)
            return segment;
    return NULL;
}

bool heap_object_has(const struct heap_object *object, uintptr_t address)
{
    return segment_at(object, address);
}

/* As the loader has left it. */
static int protection_at(const struct heap_object *object, uintptr_t address, uintptr_t page_mask)
{
    const ElfW(Phdr) *loaded = segment_at(object, address);

    for (const ElfW(Phdr) *segment = object->segments; segment < object->segments_end; segment++) {
        uintptr_t start = object->base + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO && address >= (start & page_mask) &&
            address < ((start + segment->p_memsz) & page_mask))
            return PROT_READ;
    }
    return PROT_READ | (loaded && loaded->p_flags & PF_W ? PROT_WRITE : 0) |
           (loaded && loaded->p_flags & PF_X ? PROT_EXEC : 0);
}

bool heap_object_write(const struct heap_object *object, uintptr_t *word, uintptr_t value)
{
    uintptr_t page_bytes = getauxval(AT_PAGESZ), page = (uintptr_t)word & -page_bytes;
    int protection = protection_at(object, (uintptr_t)word, -page_bytes);
    bool is_protected = !(protection & PROT_WRITE);

    if (is_protected && OS_SYSCALL(SYS_mprotect, page, page_bytes, protection | PROT_WRITE) < 0)
        return false;
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    if (is_protected)
        OS_SYSCALL(SYS_mprotect, page, page_bytes, protection);
    return true;
}
