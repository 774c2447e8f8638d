/* Turns a segment's entries back into events. */
#include "daemon/store/decoder.h"

/* [lost] stands in for a definition that was lost with both its copies. */
static uint32_t find_stack(struct store_decoder *decoder, uint64_t number)
{
    uint32_t stack = (uint32_t)map_get(&decoder->stacks, number);
    return stack || !number ? stack : store_tables_label(decoder->tables, 0, STORE_LABEL_LOST);
}

static uint32_t read_text(struct store_decoder *decoder, struct bytes_reader *body)
{
    char *text = store_text_read_new(body);
    uint32_t string = intern_add(&decoder->tables->strings, text);
    free(text);
    return string;
}

static void define_string(struct store_decoder *decoder, struct bytes_reader *body)
{
    uint64_t number = bytes_read_varint(body);
    uint32_t string = read_text(decoder, body);
    if (string)
        map_put(&decoder->strings, number, string);
}

static void define_origin(struct store_decoder *decoder, struct bytes_reader *body)
{
    uint64_t number = bytes_read_varint(body);
    uint64_t kind = bytes_read_varint(body);
    struct store_origin_row row = {.kind = kind <= STORE_FRAME_SCRIPT ? (enum store_frame_kind)kind
                                                                      : STORE_FRAME_LABEL};
    row.name = read_text(decoder, body);
    row.id = read_text(decoder, body);
    if (!body->failed)
        map_put(&decoder->origins, number, store_tables_add_origin(decoder->tables, row));
}

static uint32_t read_frame(struct store_decoder *decoder, struct bytes_reader *body)
{
    uint64_t code = bytes_read_varint(body);
    if (!(code & 1)) {
        uint32_t known = (uint32_t)map_get(&decoder->frames, code >> 1);
        return known ? known : store_tables_label_frame(decoder->tables, STORE_LABEL_LOST);
    }
    uint64_t number = store_undelta(code >> 1, decoder->top_frame + 1);
    struct store_frame_row row;
    row.origin = (uint32_t)map_get(&decoder->origins, bytes_read_varint(body));
    row.address = bytes_read_varint(body);
    uint32_t frame = row.origin ? store_tables_add_frame(decoder->tables, row)
                                : store_tables_label_frame(decoder->tables, STORE_LABEL_LOST);
    map_put(&decoder->frames, number, frame);
    if (number > decoder->top_frame)
        decoder->top_frame = number;
    return frame;
}

static void define_stacks(struct store_decoder *decoder, struct bytes_reader *body)
{
    uint64_t number = store_undelta(bytes_read_varint(body), decoder->top_stack + 1);
    struct store_stack_row row = {.parent = find_stack(decoder, bytes_read_varint(body))};
    for (uint64_t left = bytes_read_varint(body); left; left--, number++) {
        row.frame = read_frame(decoder, body);
        if (body->failed)
            return;
        row.parent = store_tables_add_stack(decoder->tables, row);
        map_put(&decoder->stacks, number, row.parent);
        if (number > decoder->top_stack)
            decoder->top_stack = number;
    }
}

void store_decode_definition(struct store_decoder *decoder, uint64_t type,
                             struct bytes_reader *body)
{
    if (type == STORE_ENTRY_STRING)
        define_string(decoder, body);
    else if (type == STORE_ENTRY_ORIGIN)
        define_origin(decoder, body);
    else if (type == STORE_ENTRY_STACKS)
        define_stacks(decoder, body);
}

static void set_field(struct store_decoder *decoder, struct store_event *event, unsigned field,
                      uint64_t value)
{
    if (field == STORE_FIELD_STACK)
        event->stack = find_stack(decoder, value ? value - 1 : decoder->top_stack);
    else if (field == STORE_FIELD_DURATION)
        event->duration_ns = value;
    else if (field == STORE_FIELD_PID)
        event->pid = (uint32_t)value;
    else if (field < STORE_FIELD_TEXTS)
        event->values[field - STORE_FIELD_VALUES] = value;
    else
        event->texts[field - STORE_FIELD_TEXTS] = (uint32_t)map_get(&decoder->strings, value);
}

const struct store_event *store_decode_record(struct store_decoder *decoder, uint64_t type,
                                              struct bytes_reader *body)
{
    const uint32_t dealt_with = 1u << STORE_FIELD_TID | 1u << STORE_FIELD_WHOLE_US |
                                (STORE_VARIANTS - 1u) << STORE_FIELD_VARIANT;
    if (type < STORE_FIRST_RECORD || type > UINT32_MAX)
        return NULL;
    uint32_t mask = (uint32_t)bytes_read_varint(body) & ((1u << STORE_FIELD_COUNT) - 1);
    uint64_t delta = bytes_read_varint(body);
    uint32_t tid =
        mask & 1u << STORE_FIELD_TID ? (uint32_t)bytes_read_varint(body) : decoder->context.tid;
    struct store_event *event = store_context_slot(&decoder->context, (uint32_t)type, tid,
                                                   (mask >> STORE_FIELD_VARIANT) % STORE_VARIANTS);

    uint64_t expected_ns = event->time_ns + event->duration_ns;
    event->time_ns = mask & 1u << STORE_FIELD_WHOLE_US
                         ? store_undelta(delta, expected_ns / 1000) * 1000
                         : store_undelta(delta, expected_ns);
    for (mask &= ~dealt_with; mask; mask &= mask - 1)
        set_field(decoder, event, (unsigned)__builtin_ctz(mask), bytes_read_varint(body));
    store_context_follow(&decoder->context, event);
    return body->failed || type >= STORE_TYPE_END ? NULL : event;
}

void store_decoder_next_frame(struct store_decoder *decoder)
{
    decoder->top_frame = decoder->top_stack = 0;
    store_context_reset(&decoder->context);
}

void store_decoder_end_segment(struct store_decoder *decoder)
{
    map_free(&decoder->strings);
    map_free(&decoder->origins);
    map_free(&decoder->frames);
    map_free(&decoder->stacks);
}
