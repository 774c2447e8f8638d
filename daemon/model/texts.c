/* Forgets the texts that nothing uses any more. */
#include "daemon/model/texts.h"

/* More than a segment defines, so no text goes while the log may still refer to it. */
enum {
    TEXTS_PER_SWEEP = 1 << 18
};

enum use {
    SEEN = 1,
    LATELY = 2, /* since the last sweep */
    PINNED = 4,
};

static void add_use(struct texts *texts, uint32_t text, unsigned use)
{
    while (texts->uses.count <= text)
        vec_push(&texts->uses, 0);
    texts->uses.items[text] |= (uint8_t)use;
}

void texts_see(struct texts *texts, struct store_event *event)
{
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++) {
        if (!store_tables_text(texts->tables, event->texts[i]))
            event->texts[i] = 0;
        if (event->texts[i])
            add_use(texts, event->texts[i], SEEN | LATELY);
    }
}

uint32_t texts_pin(struct texts *texts, uint32_t text)
{
    add_use(texts, text, PINNED);
    return text;
}

bool texts_sweep_is_due(const struct texts *texts)
{
    return texts->tables->strings.texts.count >= texts->count_at_sweep + TEXTS_PER_SWEEP;
}

void texts_mark(struct texts *texts, uint32_t text)
{
    add_use(texts, text, LATELY);
}

void texts_sweep(struct texts *texts)
{
    texts->count_at_sweep = texts->tables->strings.texts.count;
    vec_each (origin, &texts->tables->origins) {
        texts_pin(texts, origin->name);
        texts_pin(texts, origin->id);
    }
    for (uint32_t text = 1; text < texts->uses.count; text++) {
        uint8_t *use = &texts->uses.items[text];
        if (*use == SEEN)
            intern_forget(&texts->tables->strings, text);
        *use = *use == SEEN ? 0 : *use & ~LATELY;
    }
}

void texts_free(struct texts *texts)
{
    vec_free(&texts->uses);
}
