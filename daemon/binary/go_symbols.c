/* Names the functions of a stripped Go program from the table that its runtime keeps. */
#include "daemon/binary/go_symbols.h"

#include "daemon/base/encoding.h"

#define MAGIC_GO_1_18 0xfffffff0u
#define MAGIC_GO_1_20 0xfffffff1u

/* The words that follow the table's first eight bytes. */
enum header_word {
    FUNCTION_COUNT = 0,
    TEXT_START = 2,
    NAMES_OFFSET = 3,
    FUNCTIONS_OFFSET = 7,
};

enum {
    MODULE_TEXT_OFFSET = 22 * 8, /* of `text` in runtime.moduledata */
};

static uint64_t number_at(struct image_span span, uint64_t offset, size_t size)
{
    struct bytes_reader reader = encoding_reader(span.bytes, span.size, offset);
    return encoding_unsigned(&reader, size);
}

static uint64_t header_word(struct image_span span, enum header_word word)
{
    return number_at(span, 8 + 8 * (uint64_t)word, 8);
}

/* Some linkers leave a pointer zero in the file, for the loader to fill in. */
static uint64_t relocated_pointer(struct image *image, uint64_t address)
{
    struct image_span span = image_section(image, image_find_section(image, ".rela.dyn"));
    for (size_t at = 0; at < span.size; at += sizeof(Elf64_Rela))
        if (number_at(span, at + offsetof(Elf64_Rela, r_offset), 8) == address + image->layout.base)
            return number_at(span, at + offsetof(Elf64_Rela, r_addend), 8);
    return 0;
}

/* From Go 1.26 on, only the module's record says where the text starts. */
static uint64_t module_text_start(struct image *image)
{
    struct image_span module = image_section(image, image_find_section(image, ".go.module"));
    if (!module.size)
        return 0;
    return number_at(module, MODULE_TEXT_OFFSET, 8)
               ?: relocated_pointer(image, module.address + MODULE_TEXT_OFFSET);
}

void go_symbols_add(struct symtab *table, struct image *image)
{
    Elf_Scn *section = image_find_section(image, ".gopclntab")
                           ?: image_find_section(image, ".data.rel.ro.gopclntab");
    struct image_span span = image_section(image, section);
    uint64_t magic = number_at(span, 0, 4);
    uint64_t text = header_word(span, TEXT_START) ?: module_text_start(image);
    uint64_t count = header_word(span, FUNCTION_COUNT), list = header_word(span, FUNCTIONS_OFFSET);

    if ((magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) || !text || count > span.size / 8)
        return;
    /* The list holds pairs: a function's offset in the text, and that of its record. */
    for (uint64_t pair = list; count; count--, pair += 8) {
        uint64_t start = number_at(span, pair, 4), end = number_at(span, pair + 8, 4);
        uint64_t name_offset = number_at(span, list + number_at(span, pair + 4, 4) + 4, 4);
        const char *name = image_string(span, header_word(span, NAMES_OFFSET) + name_offset);
        struct symtab_symbol symbol = {.start = text + start - image->layout.base,
                                       .size = (uint32_t)(end - start)};
        if (end > start)
            symtab_add(table, symbol, name, strlen(name), "");
    }
}
