/* Numbers the strings and stacks of one segment. */
#include "daemon/store/dictionary.h"

#include "daemon/store/format.h"

enum {
    ROW_BYTES = 64
}; /* a row and its map entry, with their slack */
#define WRITTEN_TWICE UINT32_MAX

/*
 * True if the caller must now write the definition: at its first use, and at its first use in a
 * later frame, so that no frame depends on any one other frame.
 */
static bool take_due(const struct store_dictionary *dictionary, uint32_t *stamp)
{
    if (*stamp == WRITTEN_TWICE || *stamp == dictionary->sealed_frames + 1)
        return false;
    *stamp = *stamp ? WRITTEN_TWICE : dictionary->sealed_frames + 1;
    return true;
}

uint32_t store_dictionary_string(struct store_dictionary *dictionary, const char *text,
                                 struct bytes *entries)
{
    if (!text || !*text)
        return 0;
    size_t length = store_text_length(text);
    char *cut = text[length] ? memory_copy(text, length) : NULL;
    uint32_t index = intern_add(&dictionary->strings, cut ? cut : text);
    free(cut);
    if (index == dictionary->string_stamps.count) {
        vec_push(&dictionary->string_stamps, 0);
        dictionary->bytes += ROW_BYTES + length;
    }
    if (take_due(dictionary, &dictionary->string_stamps.items[index])) {
        bytes_append_varint(&dictionary->body, index + 1);
        store_text_put(&dictionary->body, text);
        store_entry_put(entries, STORE_ENTRY_STRING, &dictionary->body);
    }
    return index + 1;
}

static uint32_t add_frame(struct store_dictionary *dictionary, const struct store_frame *frame)
{
    struct store_origin *origin = frame->origin;
    if (!origin->number) {
        vec_push(&dictionary->origins, store_origin_retain(origin));
        origin->number = (uint32_t)dictionary->origins.count;
        dictionary->bytes += (size_t)8 * ROW_BYTES + strlen(origin->name);
    }
    vec_push(&dictionary->frames,
             (struct store_dictionary_frame){.origin = origin, .address = frame->address});
    map_put(&origin->frames, frame->address, dictionary->frames.count);
    dictionary->bytes += ROW_BYTES;
    return (uint32_t)dictionary->frames.count;
}

static uint32_t number_stack(struct store_dictionary *dictionary, uint32_t parent,
                             const struct store_frame *leaf)
{
    uint32_t frame = (uint32_t)map_get(&leaf->origin->frames, leaf->address);
    if (!frame)
        frame = add_frame(dictionary, leaf);
    uint64_t key = (uint64_t)parent << 32 | frame;
    uint32_t stack = (uint32_t)map_get(&dictionary->stack_numbers, key);
    if (stack)
        return stack;
    vec_push(&dictionary->stacks,
             (struct store_dictionary_stack){.parent = parent, .frame = frame});
    map_put(&dictionary->stack_numbers, key, dictionary->stacks.count);
    dictionary->bytes += ROW_BYTES;
    return (uint32_t)dictionary->stacks.count;
}

static void define_origin(struct store_dictionary *dictionary, struct store_origin *origin,
                          struct bytes *entries)
{
    if (!take_due(dictionary, &origin->stamp))
        return;
    bytes_append_varint(&dictionary->body, origin->number);
    bytes_append_varint(&dictionary->body, origin->kind);
    store_text_put(&dictionary->body, origin->name);
    store_text_put(&dictionary->body, origin->id);
    store_entry_put(entries, STORE_ENTRY_ORIGIN, &dictionary->body);
}

/* The low bit tells a definition from a number alone. */
static void put_frame(struct store_dictionary *dictionary, uint32_t number)
{
    struct store_dictionary_frame *frame = &dictionary->frames.items[number - 1];
    if (!take_due(dictionary, &frame->stamp)) {
        bytes_append_varint(&dictionary->body, (uint64_t)number << 1);
        return;
    }
    bytes_append_varint(&dictionary->body, store_delta(number, dictionary->top_frame + 1) << 1 | 1);
    bytes_append_varint(&dictionary->body, frame->origin->number);
    bytes_append_varint(&dictionary->body, frame->address);
    if (number > dictionary->top_frame)
        dictionary->top_frame = number;
}

/* Defines the stacks first to last, each of which is the parent of the next. */
static void define_chain(struct store_dictionary *dictionary, uint32_t first, uint32_t last,
                         struct bytes *entries)
{
    const struct store_dictionary_stack *stacks = dictionary->stacks.items;
    bytes_append_varint(&dictionary->body, store_delta(first, dictionary->top_stack + 1));
    bytes_append_varint(&dictionary->body, stacks[first - 1].parent);
    bytes_append_varint(&dictionary->body, last - first + 1);
    for (uint32_t stack = first; stack <= last; stack++)
        put_frame(dictionary, stacks[stack - 1].frame);
    store_entry_put(entries, STORE_ENTRY_STACKS, &dictionary->body);
    if (last > dictionary->top_stack)
        dictionary->top_stack = last;
}

/* The callers of a stack that is not due are not due either. */
static void define_stack(struct store_dictionary *dictionary, uint32_t leaf, struct bytes *entries)
{
    dictionary->due.count = 0;
    for (uint32_t number = leaf; number;) {
        struct store_dictionary_stack *stack = &dictionary->stacks.items[number - 1];
        if (!take_due(dictionary, &stack->stamp))
            break;
        define_origin(dictionary, dictionary->frames.items[stack->frame - 1].origin, entries);
        vec_push(&dictionary->due, number);
        number = stack->parent;
    }
    const uint32_t *due = dictionary->due.items;
    for (size_t left = dictionary->due.count; left;) {
        uint32_t first = due[--left], last = first;
        while (left && due[left - 1] == last + 1)
            last = due[--left];
        define_chain(dictionary, first, last, entries);
    }
}

uint32_t store_dictionary_stack(struct store_dictionary *dictionary,
                                const struct store_frame *frames, size_t count,
                                struct bytes *entries)
{
    size_t left = count < STORE_STACK_DEPTH_MAX ? count : STORE_STACK_DEPTH_MAX, shared = 0;
    uint32_t stack = 0;

    /* A sample mostly has the outer frames of the one before it. */
    for (; left && shared < dictionary->recent.count; left--, shared++) {
        const struct store_dictionary_step *step = &dictionary->recent.items[shared];
        if (step->frame.origin != frames[left - 1].origin ||
            step->frame.address != frames[left - 1].address)
            break;
        stack = step->stack;
    }
    if (left)
        dictionary->recent.count = shared;
    while (left--) {
        stack = number_stack(dictionary, stack, &frames[left]);
        vec_push(&dictionary->recent, (struct store_dictionary_step){frames[left], stack});
    }
    define_stack(dictionary, stack, entries);
    return stack;
}

void store_dictionary_next_frame(struct store_dictionary *dictionary)
{
    dictionary->sealed_frames++;
    dictionary->top_frame = dictionary->top_stack = 0;
}

void store_dictionary_free(struct store_dictionary *dictionary)
{
    vec_each (origin, &dictionary->origins) {
        (*origin)->number = (*origin)->stamp = 0;
        map_free(&(*origin)->frames);
        store_origin_release(*origin);
    }
    intern_free(&dictionary->strings);
    vec_free(&dictionary->string_stamps);
    vec_free(&dictionary->origins);
    vec_free(&dictionary->frames);
    vec_free(&dictionary->stacks);
    map_free(&dictionary->stack_numbers);
    vec_free(&dictionary->recent);
    vec_free(&dictionary->due);
    vec_free(&dictionary->body);
    *dictionary = (struct store_dictionary){0};
}
