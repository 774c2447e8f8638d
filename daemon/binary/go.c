/* Names the functions of a stripped Go program from the table that its runtime keeps. */
#include "daemon/binary/encoding.h"
#include "daemon/binary/symtab.h"

#define MAGIC_GO_1_18 0xfffffff0u
#define MAGIC_GO_1_20 0xfffffff1u

/* The words that follow the table's first eight bytes. */
enum header_word {
    FUNCTION_COUNT = 0,
    TEXT_START = 2,
    NAMES_OFFSET = 3,
    FUNCTIONS_OFFSET = 7,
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

void symtab_add_go(struct symtab *table, struct image *image)
{
    Elf_Scn *section = image_find_section(image, ".gopclntab")
                           ?: image_find_section(image, ".data.rel.ro.gopclntab");
    struct image_span span = image_section(image, section);
    uint64_t magic = number_at(span, 0, 4), text = header_word(span, TEXT_START);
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
