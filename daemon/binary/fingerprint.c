/* Tells apart builds that share a build ID. */
#include "daemon/binary/fingerprint.h"

#include "daemon/binary/digest.h"

/* A sum over the functions alone, since removing DWARF also drops and reorders other symbols. */
static uint64_t digest_functions(struct image *image)
{
    struct image_span symbols = image_section(image, image_find_section(image, ".symtab"));
    struct image_span names = image_section(image, image_find_section(image, ".strtab"));
    uint64_t sum = 0;

    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size; at += sizeof(Elf64_Sym)) {
        Elf64_Sym symbol;
        memcpy(&symbol, symbols.bytes + at, sizeof symbol);
        const char *name = image_string(names, symbol.st_name);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC)
            sum += digest_of(name, strlen(name)) ^ symbol.st_value;
    }
    return sum;
}

struct fingerprint fingerprint_of(struct image *image)
{
    struct image_span code = image_section(image, image_find_section(image, ".text"));
    return (struct fingerprint){.code = code.size ? digest_of(code.bytes, code.size) : 0,
                                .symbols = digest_functions(image)};
}

bool fingerprint_conflicts(struct fingerprint a, struct fingerprint b)
{
    return (a.code && b.code && a.code != b.code) ||
           (a.symbols && b.symbols && a.symbols != b.symbols);
}
