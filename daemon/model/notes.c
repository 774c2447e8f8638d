/* Collects what is said of the recording as a whole: notes, warnings, gaps and triggers. */
#include "daemon/model/notes.h"

enum {
    NOTES_MAX = 10000
};

static bool is_new(struct map *seen, uint32_t text)
{
    if (map_get(seen, text))
        return false;
    if (seen->count < NOTES_MAX)
        map_put(seen, text, true);
    return true;
}

static void warn(struct notes *notes, uint32_t text)
{
    if (text && is_new(&notes->warned, text))
        quality_add_warning(&notes->model->quality, model_text(notes->model, text));
}

static void add(struct notes *notes, enum model_note_kind kind, const struct store_event *event,
                uint32_t text)
{
    struct model *model = notes->model;
    struct clipped span = window_clip(notes->window, event);
    struct model_note note = {span.start_ns, span.duration_ns, kind, text};

    if (kind == MODEL_NOTE ? !is_new(&notes->noted, text) : span.outside)
        return;
    if (kind == MODEL_GAP)
        vec_push(&notes->gaps, note);
    model->markers_seen++;
    if (model->notes.count < NOTES_MAX) {
        vec_push(&model->notes, note);
        texts_pin(notes->texts, text);
    }
}

void notes_add(struct notes *notes, const struct store_event *event)
{
    if (event->type == STORE_TRIGGER) {
        add(notes, MODEL_TRIGGER, event, event->texts[STORE_TRIGGER_REASON]);
        return;
    }
    if (event->values[STORE_NOTE_WARNING])
        warn(notes, event->texts[STORE_NOTE_TEXT]);
    add(notes, event->duration_ns ? MODEL_GAP : MODEL_NOTE, event, event->texts[STORE_NOTE_TEXT]);
}

void notes_add_loss(struct notes *notes, struct store_span span, const char *text, bool warning)
{
    struct store_event gap = {.time_ns = span.from_ns, .duration_ns = span.to_ns - span.from_ns};
    uint32_t string = intern_add(&notes->model->tables.strings, text);

    if (warning) {
        warn(notes, string);
        notes->model->quality.damaged = true;
    }
    if (gap.duration_ns)
        add(notes, MODEL_GAP, &gap, string);
}

static int by_start(const void *left, const void *right)
{
    const struct model_note *a = left, *b = right;
    return MODEL_ORDER(a->start_ns, b->start_ns);
}

/* Stretches a gap over one that starts no earlier, if the two touch. */
static bool absorb(struct model_note *gap, const struct model_note *later)
{
    if (later->start_ns > gap->start_ns + gap->duration_ns)
        return false;
    gap->duration_ns = MAX(gap->duration_ns, later->start_ns + later->duration_ns - gap->start_ns);
    return true;
}

/* Each process tells of a gap that they all had. */
static void join_equal_gaps(struct model *model)
{
    struct map last_gap = {0}; /* by text */
    size_t kept = 0;

    vec_each (note, &model->notes) {
        struct model_note *last = map_get_pointer(&last_gap, note->text);
        if (note->kind == MODEL_GAP && last && absorb(last, note))
            continue;
        if (note->kind == MODEL_GAP)
            map_put_pointer(&last_gap, note->text, &model->notes.items[kept]);
        model->notes.items[kept++] = *note;
    }
    model->markers_seen -= model->notes.count - kept;
    model->notes.count = kept;
    map_free(&last_gap);
}

void notes_finish(struct notes *notes)
{
    struct model *model = notes->model;
    size_t joined = 0;

    vec_sort(&model->notes, by_start);
    join_equal_gaps(model);
    model->markers_kept += model->notes.count;

    vec_sort(&notes->gaps, by_start);
    vec_each (gap, &notes->gaps)
        if (!joined || !absorb(&notes->gaps.items[joined - 1], gap))
            notes->gaps.items[joined++] = *gap;
    notes->gaps.count = joined;
    vec_each (gap, &notes->gaps)
        model->quality.gap_ns += gap->duration_ns;
}

bool notes_have_gap(const struct notes *notes, uint64_t from_ns, uint64_t to_ns)
{
    size_t low = 0, high = notes->gaps.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct model_note *gap = &notes->gaps.items[middle];
        if (gap->start_ns + gap->duration_ns < from_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < notes->gaps.count && notes->gaps.items[low].start_ns <= to_ns;
}

void notes_free(struct notes *notes)
{
    map_free(&notes->noted);
    map_free(&notes->warned);
    vec_free(&notes->gaps);
}
