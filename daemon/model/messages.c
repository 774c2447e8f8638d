/*
 * Forgets the messages of zones that were thinned away. Each may be different, and millions of them
 * would otherwise stay in the table of strings.
 */
#include "daemon/model/loader.h"

enum {
    TEXTS_PER_SWEEP = 1 << 18
};

enum text_use {
    AS_MESSAGE = 1,
    LATELY = 2, /* since the last sweep; the log may well refer to it again */
    FOR_GOOD = 4,
};

static uint8_t *use_of(struct loader *loader, uint32_t text)
{
    while (loader->text_uses.count <= text)
        vec_push(&loader->text_uses, 0);
    return &loader->text_uses.items[text];
}

void messages_note(struct loader *loader, struct store_event *event)
{
    bool is_zone = event->type == STORE_ZONE || event->type == STORE_INSTANT;

    for (size_t i = 0; i < STORE_TEXTS_MAX; i++) {
        if (!model_text(loader->model, event->texts[i]))
            event->texts[i] = 0;
        if (event->texts[i])
            *use_of(loader, event->texts[i]) |=
                is_zone && i == STORE_ZONE_MESSAGE ? AS_MESSAGE | LATELY : FOR_GOOD;
    }
}

void messages_sweep(struct loader *loader)
{
    struct store_tables *tables = &loader->model->tables;

    if (tables->strings.texts.count < loader->texts_at_sweep + TEXTS_PER_SWEEP)
        return;
    loader->texts_at_sweep = tables->strings.texts.count;
    vec_each (origin, &tables->origins) {
        *use_of(loader, origin->name) |= FOR_GOOD;
        *use_of(loader, origin->id) |= FOR_GOOD;
    }
    vec_each (note, &loader->model->notes)
        *use_of(loader, note->text) |= FOR_GOOD;
    vec_each (strand, &loader->strands)
        vec_each (marker, &(*strand)->thread.markers)
            if (marker->kind == MODEL_ZONE || marker->kind == MODEL_INSTANT)
                *use_of(loader, marker->zone.message) |= LATELY;
    for (uint32_t text = 1; text < loader->text_uses.count; text++) {
        uint8_t *use = &loader->text_uses.items[text];
        if (*use == AS_MESSAGE)
            intern_forget(&tables->strings, text);
        *use = *use == AS_MESSAGE ? 0 : *use & ~LATELY;
    }
}
