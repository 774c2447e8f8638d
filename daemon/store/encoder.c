/* Turns records into the entries of a segment's open frame. */
#include "daemon/store/encoder.h"

/* The fields that differ from the slot, in the order of their bits. */
struct changes {
    uint32_t mask, count;
    uint64_t values[STORE_FIELD_COUNT];
};

static void note_change(struct changes *changes, unsigned field, bool differs, uint64_t value)
{
    if (!differs)
        return;
    changes->mask |= 1u << field;
    changes->values[changes->count++] = value;
}

/* Brings the slot up to date with the record, all but its time. */
static void find_changes(struct store_encoder *encoder, const struct store_record *record,
                         struct store_event *slot, struct changes *changes)
{
    struct store_dictionary *dictionary = &encoder->dictionary;
    uint32_t stack =
        store_dictionary_stack(dictionary, record->frames, record->frame_count, &encoder->entries);

    changes->mask = changes->count = 0;
    note_change(changes, STORE_FIELD_TID, record->tid != encoder->context.tid, record->tid);
    note_change(changes, STORE_FIELD_STACK, stack != slot->stack,
                stack == dictionary->top_stack ? 0 : (uint64_t)stack + 1);
    note_change(changes, STORE_FIELD_DURATION, record->duration_ns != slot->duration_ns,
                record->duration_ns);
    note_change(changes, STORE_FIELD_PID, record->pid != slot->pid, record->pid);
    slot->stack = stack;
    slot->duration_ns = record->duration_ns;
    slot->pid = record->pid;
    for (unsigned i = 0; i < STORE_VALUES_MAX; i++) {
        note_change(changes, STORE_FIELD_VALUES + i, record->values[i] != slot->values[i],
                    record->values[i]);
        slot->values[i] = record->values[i];
    }
    for (unsigned i = 0; i < STORE_TEXTS_MAX; i++) {
        uint32_t text = store_dictionary_string(dictionary, record->texts[i], &encoder->entries);
        note_change(changes, STORE_FIELD_TEXTS + i, text != slot->texts[i], text);
        slot->texts[i] = text;
    }
}

static void put_fields(struct store_encoder *encoder, const struct store_record *record)
{
    /* Samples resemble each other, and so do sleeps, but the two alternate. */
    uint8_t variant =
        record->type == STORE_SLICE ? record->values[STORE_SLICE_KIND] % STORE_VARIANTS : 0;
    struct store_event *slot =
        store_context_slot(&encoder->context, record->type, record->tid, variant);
    uint64_t expected_ns = slot->time_ns + slot->duration_ns;
    struct changes changes;

    find_changes(encoder, record, slot, &changes);
    bool whole_us = record->time_ns % 1000 == 0;
    bytes_append_varint(&encoder->body, changes.mask | variant << STORE_FIELD_VARIANT |
                                            whole_us << STORE_FIELD_WHOLE_US);
    bytes_append_varint(&encoder->body,
                        whole_us ? store_delta(record->time_ns / 1000, expected_ns / 1000)
                                 : store_delta(record->time_ns, expected_ns));
    for (unsigned i = 0; i < changes.count; i++)
        bytes_append_varint(&encoder->body, changes.values[i]);
    slot->time_ns = record->time_ns;
    store_context_follow(&encoder->context, slot);
}

void store_encode_record(struct store_encoder *encoder, const struct store_record *record)
{
    put_fields(encoder, record);
    store_entry_put(&encoder->entries, record->type, &encoder->body);
}

void store_encode_hold(struct store_encoder *encoder, uint64_t hold,
                       const struct store_record *record)
{
    bytes_append_varint(&encoder->body, hold);
    bytes_append_varint(&encoder->body, record->type);
    put_fields(encoder, record);
    store_entry_put(&encoder->entries, STORE_ENTRY_HOLD, &encoder->body);
}

void store_encode_release(struct store_encoder *encoder, enum store_entry_type type, uint64_t hold)
{
    bytes_append_varint(&encoder->body, hold);
    store_entry_put(&encoder->entries, type, &encoder->body);
}

void store_encoder_next_frame(struct store_encoder *encoder)
{
    encoder->entries.count = 0;
    store_context_reset(&encoder->context);
    store_dictionary_next_frame(&encoder->dictionary);
}

void store_encoder_next_segment(struct store_encoder *encoder)
{
    store_encoder_next_frame(encoder);
    store_dictionary_free(&encoder->dictionary);
}

void store_encoder_free(struct store_encoder *encoder)
{
    store_dictionary_free(&encoder->dictionary);
    vec_free(&encoder->entries);
    vec_free(&encoder->body);
}
