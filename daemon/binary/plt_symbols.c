/* Names PLT stubs, which have no symbols, for the functions that they jump to. */
#include "daemon/binary/plt_symbols.h"

#include "daemon/base/map.h"
#include "daemon/cpu/cpu.h"

struct stubs {
    struct image *image;
    VEC(struct symtab_symbol) found;
    struct map by_slot; /* the address of a stub's pointer -> 1 + its index */
};

static void find_stubs(struct stubs *stubs, const char *name)
{
    Elf_Scn *section = image_find_section(stubs->image, name);
    struct image_span code = image_section(stubs->image, section);
    GElf_Shdr header;

    if (!gelf_getshdr(section, &header))
        return;
    for (size_t at = 0, size; at < code.size; at += size) {
        uint64_t slot;
        size = cpu_read_stub(code.bytes + at, code.size - at, header.sh_entsize, code.address + at,
                             &slot);
        if (slot) {
            vec_push(&stubs->found,
                     (struct symtab_symbol){.start = code.address + at, .size = (uint32_t)size});
            map_put(&stubs->by_slot, slot, stubs->found.count);
        }
    }
}

/* A relocation names a symbol, or else the resolver of an indirect function, by its address. */
static const char *target_of(struct image *image, const Elf64_Rela *relocation,
                             struct image_span symbols, struct image_span names,
                             const struct symtab *functions)
{
    size_t index = ELF64_R_SYM(relocation->r_info);
    Elf64_Sym symbol;

    if (!index) {
        const struct symtab_symbol *resolver =
            symtab_find(functions, (uint64_t)relocation->r_addend - image->layout.base);
        return resolver ? symtab_name(functions, resolver) : "";
    }
    if (index >= symbols.size / sizeof symbol)
        return "";
    memcpy(&symbol, symbols.bytes + index * sizeof symbol, sizeof symbol);
    return image_string(names, symbol.st_name);
}

void plt_symbols_add(struct symtab *table, struct image *image, const struct symtab *functions)
{
    static const char *const code_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    static const char *const relocation_sections[] = {".rela.plt", ".rela.dyn"};
    struct image_span symbols = image_section(image, image_find_section(image, ".dynsym"));
    struct image_span names = image_section(image, image_find_section(image, ".dynstr"));
    struct stubs stubs = {.image = image};

    for (size_t i = 0; image->layout.machine == CPU_ELF_MACHINE && i < COUNT_OF(code_sections); i++)
        find_stubs(&stubs, code_sections[i]);
    for (size_t i = 0;
         i < COUNT_OF(relocation_sections) && stubs.found.count > table->symbols.count; i++) {
        struct image_span span =
            image_section(image, image_find_section(image, relocation_sections[i]));
        for (size_t at = 0; at + sizeof(Elf64_Rela) <= span.size; at += sizeof(Elf64_Rela)) {
            Elf64_Rela relocation;
            memcpy(&relocation, span.bytes + at, sizeof relocation);
            uint64_t stub = map_get(&stubs.by_slot, relocation.r_offset - image->layout.base);
            if (!stub)
                continue;
            const char *name = target_of(image, &relocation, symbols, names, functions);
            symtab_add(table, stubs.found.items[stub - 1], name, strlen(name), "");
        }
    }
    vec_free(&stubs.found);
    map_free(&stubs.by_slot);
}
