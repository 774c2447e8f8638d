/* Walks the frames of one CPython thread. */
#include "client/scripts/python/frames.h"

enum {
    C_FRAME_BYTES = 24,
    CHUNK_BYTES_MAX = 64 << 10,
    STEPS_MAX = 4 * WIRE_SCRIPT_FRAMES_MAX,
    REFERENCE_TAGS = 3,
};

/* From 3.11, frames lie in a chain of chunks, apart from those of generators. */
struct chunk {
    uint64_t address, top, end, previous;
    const uint8_t *bytes; /* up to the top; NULL if it is too large to copy */
};

struct walk {
    const struct python_layout *layout;
    struct script_memory *memory;
    struct python_stack *stack;
    struct chunk chunk, older;
};

/* Only a chunk that is not the newest knows its own top. */
static struct chunk chunk_at(struct script_memory *memory, uint64_t address, uint64_t top)
{
    const uint8_t *bytes = top - address >= PYTHON_CHUNK_DATA && top - address <= CHUNK_BYTES_MAX
                               ? script_memory_get(memory, address, top - address)
                               : NULL;
    const uint8_t *header = bytes ?: script_memory_get(memory, address, PYTHON_CHUNK_DATA);

    if (!header)
        return (struct chunk){0};
    if (!top)
        top = address + PYTHON_CHUNK_DATA + script_word(header, PYTHON_CHUNK_TOP) * sizeof top;
    return (struct chunk){address, top, address + script_word(header, PYTHON_CHUNK_SIZE),
                          script_word(header, PYTHON_CHUNK_PREVIOUS), bytes};
}

static bool is_in(const struct chunk *chunk, uint64_t address)
{
    return address >= chunk->address && address < chunk->end;
}

/* NULL for one that has returned. */
static const uint8_t *frame_at(struct walk *walk, uint64_t address)
{
    struct chunk *chunk = &walk->chunk;
    size_t size = walk->layout->frame.bytes;

    if (!is_in(chunk, address) && chunk->previous) {
        if (walk->older.address != chunk->previous)
            walk->older = chunk_at(walk->memory, chunk->previous, 0);
        if (is_in(&walk->older, address))
            *chunk = chunk_at(walk->memory, walk->older.address, walk->older.top);
    }
    if (is_in(chunk, address) && address + size > chunk->top)
        return NULL;
    return is_in(chunk, address) && chunk->bytes ? chunk->bytes + (address - chunk->address)
                                                 : script_memory_get(walk->memory, address, size);
}

static void add_frame(struct walk *walk, uint64_t address, const uint8_t *frame, size_t *misses)
{
    const struct python_layout *layout = walk->layout;
    struct python_stack *stack = walk->stack;

    stack->frames[stack->count++] = (struct python_frame){
        .address = address,
        .previous = script_word(frame, layout->frame.previous),
        .code = script_word(frame, layout->frame.code) & ~(uint64_t)REFERENCE_TAGS,
        .globals = script_word(frame, layout->frame.globals),
        .instruction = layout->code.instructions
                           ? script_word(frame, layout->frame.instruction)
                           : (uint64_t)(int64_t)script_int(frame, layout->frame.instruction),
        .is_generator = layout->frame.owner ? frame[layout->frame.owner] == PYTHON_GENERATORS_FRAME
                                            : script_word(frame, PYTHON_3_10_FRAME_GENERATOR) != 0,
        .is_late = walk->memory->miss_count > *misses,
    };
    *misses = walk->memory->miss_count;
}

static bool follow_links(struct walk *walk, uint64_t address)
{
    const struct python_layout *layout = walk->layout;
    struct python_stack *stack = walk->stack;
    size_t misses = 0;

    for (size_t steps = 0; address && stack->count < WIRE_SCRIPT_FRAMES_MAX; steps++) {
        const uint8_t *frame = steps < STEPS_MAX ? frame_at(walk, address) : NULL;
        if (!frame)
            return false;
        /* An entry frame lies in the evaluator's own frame on the native stack. */
        if (!layout->entry_owner || frame[layout->frame.owner] < layout->entry_owner)
            add_frame(walk, address, frame, &misses);
        else if (stack->count && !stack->frames[stack->count - 1].anchor)
            stack->frames[stack->count - 1].anchor = address;
        address = script_word(frame, layout->frame.previous);
    }
    stack->is_cut = address;
    return true;
}

/* In 3.11, each entry into the evaluator has a struct that names its innermost frame. */
static bool anchor_by_entries(struct walk *walk, uint64_t c_frame)
{
    const struct python_layout *layout = walk->layout;
    struct python_stack *stack = walk->stack;
    const uint8_t *inner = script_memory_get(walk->memory, c_frame, C_FRAME_BYTES);
    size_t at = 0;

    for (size_t steps = 0; inner && at < stack->count && steps < STEPS_MAX; steps++) {
        uint64_t next = script_word(inner, layout->c_frame.previous);
        const uint8_t *outer = script_memory_get(walk->memory, next, C_FRAME_BYTES);
        if (!outer)
            return false;
        uint64_t end = script_word(outer, layout->c_frame.frame);
        while (at < stack->count && stack->frames[at].address != end)
            stack->frames[at++].anchor = c_frame;
        if (at == stack->count)
            return !end || stack->is_cut;
        c_frame = next;
        inner = outer;
    }
    return at == stack->count;
}

/* In 3.10, each frame has an entry of its own, which comes a moment before it and outlasts it. */
static void anchor_by_count(struct walk *walk, uint64_t c_frame)
{
    struct python_stack *stack = walk->stack;

    for (size_t at = 0; at <= stack->count; at++) {
        const uint8_t *entry = script_memory_get(walk->memory, c_frame, C_FRAME_BYTES);
        uint64_t next = entry ? script_word(entry, walk->layout->c_frame.previous) : 0;
        if (!next || (at == stack->count && stack->is_cut))
            return;
        if (at < stack->count)
            stack->frames[at].anchor = c_frame;
        else
            for (size_t i = 0; i < at; i++)
                stack->frames[i].anchor = i + 1 < at ? stack->frames[i + 1].anchor : c_frame;
        c_frame = next;
    }
}

bool python_walk(const struct python_layout *layout, struct script_memory *memory,
                 uint64_t thread_state, bool wants_anchors, struct python_stack *stack)
{
    struct walk walk = {.layout = layout, .memory = memory, .stack = stack};
    const uint8_t *thread = script_memory_get(memory, thread_state, layout->thread.bytes);

    stack->count = 0;
    if (!thread)
        return false;
    /* The frames come first, which gives their two copies in a snapshot the least time to differ.
     */
    if (layout->thread.chunk)
        walk.chunk = chunk_at(memory, script_word(thread, layout->thread.chunk),
                              script_word(thread, layout->thread.chunk + sizeof(uint64_t)));
    uint64_t c_frame = script_word(thread, layout->thread.c_frame);
    const uint8_t *holder = layout->thread.frame
                                ? thread + layout->thread.frame
                                : script_memory_get(memory, c_frame + layout->c_frame.frame, 8);
    if (!holder)
        return false;
    if (!follow_links(&walk, script_word(holder, 0)))
        return false;
    if (!wants_anchors || layout->entry_owner)
        return true;
    if (layout->thread.chunk)
        return anchor_by_entries(&walk, c_frame);
    anchor_by_count(&walk, c_frame);
    return true;
}
