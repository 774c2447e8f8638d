/* An index of a binary's call frame information, by function. */
#include "daemon/binary/fde_index.h"

#include <dwarf.h>

#include "daemon/base/sorted.h"

enum table_kind {
    TABLE_EH,
    TABLE_DEBUG,
    TABLE_COUNT
};

enum {
    AUGMENTATION_MAX = 16,
};

struct place {
    uint64_t start;
    uint32_t offset;
    enum table_kind table;
};

struct fde_index {
    struct image_span tables[TABLE_COUNT]; /* owned copies */
    uint64_t base;
    VEC(struct place) places;
};

/* What the common entry says of the layout of those that refer to it. */
struct layout {
    uint8_t pointer_encoding;
    bool has_augmentation;
};

static uint64_t read_value(struct bytes_reader *reader, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return bytes_read_varint(reader);
    case DW_EH_PE_sleb128:
        return (uint64_t)encoding_signed_varint(reader);
    case DW_EH_PE_udata2:
        return encoding_unsigned(reader, 2);
    case DW_EH_PE_sdata2:
        return (uint64_t)encoding_signed(reader, 2);
    case DW_EH_PE_udata4:
        return encoding_unsigned(reader, 4);
    case DW_EH_PE_sdata4:
        return (uint64_t)encoding_signed(reader, 4);
    default:
        return encoding_unsigned(reader, 8);
    }
}

static uint64_t read_address(struct bytes_reader *reader, uint8_t encoding, struct image_span table,
                             uint64_t base)
{
    if (reader->failed)
        return 0;
    uint64_t here = table.address + (uint64_t)(reader->at - table.bytes);
    uint64_t value = read_value(reader, encoding);
    return (encoding & 0x70) == DW_EH_PE_pcrel ? here + value : value - base;
}

/* Splits off the next entry, and reads its link: the offset of its common entry, if it has one. */
static struct bytes_reader read_entry(const struct fde_index *index, enum table_kind kind,
                                      struct bytes_reader *table, int64_t *link)
{
    uint64_t size = encoding_unsigned(table, 4);
    bool wide = size == UINT32_MAX;
    struct bytes_reader body = encoding_block(table, wide ? encoding_unsigned(table, 8) : size);
    int64_t here = body.failed ? 0 : body.at - index->tables[kind].bytes;

    *link = encoding_signed(&body, wide && kind == TABLE_DEBUG ? 8 : 4);
    if (kind == TABLE_EH)
        *link = *link ? here - *link : -1;
    return body;
}

static void read_augmentation(const char *letters, struct bytes_reader data, struct fde *entry,
                              struct layout *layout)
{
    for (; *letters; letters++) {
        if (*letters == 'R')
            layout->pointer_encoding = (uint8_t)encoding_unsigned(&data, 1);
        else if (*letters == 'P')
            read_value(&data, (uint8_t)encoding_unsigned(&data, 1));
        else if (*letters == 'L')
            bytes_read(&data, 1);
        else if (*letters == 'S')
            entry->signal_frame = true;
    }
}

static bool read_common(const struct fde_index *index, enum table_kind kind, int64_t offset,
                        struct fde *entry, struct layout *layout)
{
    struct image_span span = index->tables[kind];
    struct bytes_reader table = encoding_reader(span.bytes, span.size, (uint64_t)offset);
    int64_t link;
    struct bytes_reader body = read_entry(index, kind, &table, &link);
    uint64_t version = encoding_unsigned(&body, 1);
    char letters[AUGMENTATION_MAX] = "";

    for (size_t i = 0; (letters[i] = (char)encoding_unsigned(&body, 1)); i++)
        if (i + 1 == sizeof letters)
            return false;
    if (version >= 4)
        bytes_read(&body, 2); /* the sizes of an address and of a segment selector */
    entry->code_alignment = bytes_read_varint(&body);
    entry->data_alignment = encoding_signed_varint(&body);
    entry->return_column = version == 1 ? encoding_unsigned(&body, 1) : bytes_read_varint(&body);
    layout->has_augmentation = *letters == 'z';
    if (layout->has_augmentation)
        read_augmentation(letters, encoding_block(&body, bytes_read_varint(&body)), entry, layout);
    entry->common_program = body;
    return link == -1 && !body.failed && (layout->has_augmentation || !*letters);
}

/* Moves past the next entry. False if it does not describe a function. */
static bool read_function(const struct fde_index *index, enum table_kind kind,
                          struct bytes_reader *table, struct fde *entry)
{
    struct layout layout = {0};
    int64_t link;
    struct bytes_reader body = read_entry(index, kind, table, &link);

    *entry = (struct fde){0};
    table->failed |= body.failed; /* the terminator has no room for a link */
    if (body.failed || link < 0 || !read_common(index, kind, link, entry, &layout))
        return false;
    entry->start = read_address(&body, layout.pointer_encoding, index->tables[kind], index->base);
    entry->size = read_value(&body, layout.pointer_encoding);
    if (layout.has_augmentation)
        bytes_read(&body, bytes_read_varint(&body));
    entry->program = body;
    /* A linker leaves the entries of functions that it dropped at address 0. */
    return !body.failed && entry->size && entry->start && entry->start + index->base;
}

static void add_table(struct fde_index *index, enum table_kind kind, struct image_span span)
{
    span.bytes = memory_copy(span.bytes, span.size);
    index->tables[kind] = span;
    for (struct bytes_reader table = encoding_reader(span.bytes, span.size, 0);
         encoding_has_more(&table);) {
        struct fde entry;
        uint32_t offset = (uint32_t)(table.at - span.bytes);
        if (read_function(index, kind, &table, &entry))
            vec_push(&index->places, (struct place){entry.start, offset, kind});
    }
}

/* Without sections only its start is known, and a terminator marks its end. */
static struct image_span find_eh_frame(struct image *image)
{
    Elf_Scn *section = image_find_section(image, ".eh_frame");
    if (section)
        return image_section(image, section);

    struct image_span span = image_segment(image, PT_GNU_EH_FRAME);
    struct bytes_reader header = encoding_reader(span.bytes, span.size, 1);
    uint8_t encoding = (uint8_t)encoding_unsigned(&header, 1);
    bytes_read(&header, 2);
    uint64_t address = read_address(&header, encoding, span, image->layout.base);
    return image_at(image, address, header.failed ? 0 : IMAGE_SPAN_MAX);
}

struct fde_index *fde_index_new(struct image *image)
{
    struct fde_index *index = memory_new(sizeof *index);
    index->base = image->layout.base;
    add_table(index, TABLE_DEBUG, image_section(image, image_find_section(image, ".debug_frame")));
    add_table(index, TABLE_EH, find_eh_frame(image));
    vec_sort(&index->places, sorted_compare);
    return index;
}

void fde_index_free(struct fde_index *index)
{
    if (!index)
        return;
    for (int kind = 0; kind < TABLE_COUNT; kind++)
        free((void *)index->tables[kind].bytes);
    vec_free(&index->places);
    free(index);
}

bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *entry)
{
    const struct place *place = index ? sorted_floor(&index->places, address) : NULL;
    if (!place)
        return false;
    struct image_span span = index->tables[place->table];
    struct bytes_reader table = encoding_reader(span.bytes, span.size, place->offset);
    return read_function(index, place->table, &table, entry) &&
           address - entry->start < entry->size;
}
