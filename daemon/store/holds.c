/* A writer's held records. */
#include "daemon/store/holds.h"

static struct store_record copy_record(const struct store_record *record)
{
    struct store_record copy = *record;
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        if (record->texts[i])
            copy.texts[i] = memory_copy(record->texts[i], store_text_length(record->texts[i]));
    for (size_t i = 0; i < record->frame_count; i++)
        store_origin_retain(record->frames[i].origin);
    copy.frames = record->frame_count
                      ? memory_copy(record->frames, record->frame_count * sizeof *record->frames)
                      : NULL;
    copy.duration_ns = 0;
    return copy;
}

static void free_record(struct store_record *record)
{
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        free((char *)record->texts[i]);
    for (size_t i = 0; i < record->frame_count; i++)
        store_origin_release(record->frames[i].origin);
    free((struct store_frame *)record->frames);
}

void store_holds_put(struct store_holds *holds, struct store_hold **hold,
                     const struct store_record *record)
{
    if (!*hold) {
        *hold = memory_new(sizeof **hold);
        (*hold)->id = ++holds->last_id;
        (*hold)->index = holds->held.count;
        vec_push(&holds->held, *hold);
    }
    struct store_record replaced = (*hold)->record;
    (*hold)->record = copy_record(record);
    (*hold)->copies = 0;
    (*hold)->start_in_log &= record->time_ns >= replaced.time_ns;
    free_record(&replaced);
}

bool store_holds_release(struct store_holds *holds, struct store_hold *hold,
                         struct store_encoder *encoder)
{
    bool in_log = hold->in_log;
    if (in_log) {
        store_encode_release(encoder, STORE_ENTRY_RELEASE, hold->id);
        vec_push(&holds->released, hold->id);
    }
    struct store_hold *last = holds->held.items[--holds->held.count];
    holds->held.items[hold->index] = last;
    last->index = hold->index;
    free_record(&hold->record);
    free(hold);
    return in_log;
}

void store_holds_end_frame(struct store_holds *holds, struct store_encoder *encoder)
{
    vec_each (id, &holds->released_before)
        store_encode_release(encoder, STORE_ENTRY_RELEASE_AGAIN, *id);
    holds->released_before.count = 0;
    vec_each (id, &holds->released)
        vec_push(&holds->released_before, *id);
    holds->released.count = 0;
}

void store_holds_next_segment(struct store_holds *holds)
{
    vec_each (hold, &holds->held)
        (*hold)->copies = 0;
}

void store_holds_free(struct store_holds *holds)
{
    vec_each (hold, &holds->held) {
        free_record(&(*hold)->record);
        free(*hold);
    }
    vec_free(&holds->held);
    vec_free(&holds->released);
    vec_free(&holds->released_before);
}
