/* What CPython's code objects are called. */
#include "client/scripts/python/code.h"

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/scripts/hash.h"

/*
 * A freed code object can leave its address to another, so each is read again after an eighth of
 * the time for which it has been the same, within these limits.
 */
#define TRUSTED_MIN_NS (20 * OS_MS)
#define TRUSTED_MAX_NS (160 * OS_MS)

enum {
    AGE_OVER_TRUST = 8,
    CODE_BYTES_MAX = 208,
    INSTRUCTION_BYTES = 2,
    STRING_IS_COMPACT = 1 << 5,
    STRING_IS_ASCII = 1 << 6,
    STRING_READ_FIRST = 256,
};

/* Returns 0 if it does not fit. */
static size_t put_utf8(uint32_t point, char *text, size_t room)
{
    static const uint8_t marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

    if (length > room)
        return 0;
    for (size_t i = length; --i; point >>= 6)
        text[i] = (char)(0x80 | (point & 0x3f));
    text[0] = (char)(marks[length] | point);
    return length;
}

/* It uses the workspace's line table for room. */
static bool read_string(const struct python_layout *layout, struct script_workspace *workspace,
                        uint64_t address, char *text, size_t size)
{
    struct script_memory *memory = &workspace->python.memory;
    uint8_t *bytes = workspace->line_table;
    size_t has = script_memory_read(memory, address, bytes, STRING_READ_FIRST);

    if (has < layout->string.ascii)
        return false;
    uint8_t state = bytes[PYTHON_STRING_STATE];
    size_t width = state >> 2 & 7, used = 0;
    size_t start = state & STRING_IS_ASCII ? layout->string.ascii : layout->string.wide;
    size_t end = start + least(script_word(bytes, PYTHON_OBJECT_LENGTH), size) * width;
    if (!(state & STRING_IS_COMPACT) || (width != 1 && width != 2 && width != 4) ||
        (end > has && script_read(workspace->tid, address, bytes, end) != end))
        return false;
    for (size_t at = start, put = 1; at < end && put; at += width, used += put) {
        uint32_t point = (uint32_t)script_int(bytes, at) & UINT32_MAX >> (32 - 8 * width);
        put = put_utf8(point, text + used, size - 1 - used);
    }
    text[used] = 0;
    script_memory_know_page(memory, address);
    return true;
}

/* A number made from its names, which stay in the workspace's function. 0 if it is no code. */
static uint64_t read_code(const struct python *python, struct script_workspace *workspace,
                          uint64_t address, uint8_t code[CODE_BYTES_MAX])
{
    const struct python_layout *layout = &python->layout;
    struct profd_function *function = &workspace->function;
    struct script_memory *memory = &workspace->python.memory;

    if (script_memory_read(memory, address, code, layout->code.bytes) != layout->code.bytes ||
        script_word(code, PYTHON_OBJECT_TYPE) != python->symbols[PYTHON_CODE_TYPE] ||
        !read_string(layout, workspace, script_word(code, layout->code.name), function->name,
                     sizeof function->name) ||
        !read_string(layout, workspace, script_word(code, layout->code.file), function->file,
                     sizeof function->file))
        return 0;
    script_memory_know_page(memory, address);
    function->first_line = (uint32_t)script_int(code, layout->code.first_line);
    uint64_t hash = script_hash(function->first_line, script_word(code, PYTHON_OBJECT_LENGTH));
    return script_hash_text(script_hash_text(hash, function->name), function->file) | 1;
}

/* The one with that key, or else the one that it should replace. */
static struct python_code *slot_of(struct python_workspace *own, uint64_t key)
{
    struct python_code *set = own->codes[key % PYTHON_CODE_SETS], *stalest = set;

    for (struct python_code *slot = set; slot < set + SCRIPT_CACHE_WAYS; slot++) {
        if (slot->key == key)
            return slot;
        if (slot->trusted_until_ns < stalest->trusted_until_ns)
            stalest = slot;
    }
    return stalest;
}

static const struct python_code *code_of(const struct python *python,
                                         struct script_workspace *workspace,
                                         const struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    uint64_t key = script_hash(script_hash(workspace->salt, frame->code), frame->globals);
    struct python_code *known = slot_of(&workspace->python, key);
    uint8_t code[CODE_BYTES_MAX] = {0};

    if (known->key == key && workspace->now_ns < known->trusted_until_ns)
        return known;
    uint64_t number = read_code(python, workspace, frame->code, code);
    if (!number)
        return NULL;
    uint64_t since_ns =
        known->key == key && known->number == number ? known->since_ns : workspace->now_ns;
    uint64_t trusted_ns = least(
        most(excess(workspace->now_ns, since_ns) / AGE_OVER_TRUST, TRUSTED_MIN_NS), TRUSTED_MAX_NS);
    *known =
        (struct python_code){key, number, since_ns, workspace->now_ns + trusted_ns, UINT32_MAX, 0};
    if (layout->code.instructions) {
        known->bytes = (uint32_t)script_word(code, PYTHON_OBJECT_LENGTH) * INSTRUCTION_BYTES;
        known->first_traceable_byte =
            (uint32_t)script_int(code, layout->code.first_traceable) * INSTRUCTION_BYTES;
    }
    return known;
}

size_t python_identify(const struct python *python, struct script_workspace *workspace,
                       const struct python_frame *frames, size_t count)
{
    uint64_t instructions = python->layout.code.instructions;
    size_t made = 0;

    for (const struct python_frame *frame = frames; frame < frames + count; frame++) {
        const struct python_code *code = code_of(python, workspace, frame);
        int64_t position = (int64_t)(instructions ? frame->instruction - frame->code - instructions
                                                  : frame->instruction * INSTRUCTION_BYTES);
        if (!code || position < -INSTRUCTION_BYTES || position >= code->bytes)
            return 0;
        /* Python itself shows no frame that has yet to start. */
        if (position >= code->first_traceable_byte || frame->is_generator || !instructions)
            workspace->frames[made++] =
                (struct profd_frame){.function = code->number,
                                     .object = (const void *)(uintptr_t)frame->code,
                                     .line = position > 0 ? (uint32_t)position : 0};
        if (made && !workspace->frames[made - 1].anchor)
            workspace->frames[made - 1].anchor = (const void *)(uintptr_t)frame->anchor;
    }
    return made;
}

size_t python_read_still(const struct python *python, struct script_workspace *workspace,
                         uint64_t thread_state)
{
    struct python_workspace *own = &workspace->python;

    if (!python_walk(&python->layout, &own->memory, thread_state, true, &own->stack))
        return 0;
    size_t count = python_identify(python, workspace, own->stack.frames, own->stack.count);
    workspace->flags |= count && own->stack.is_cut ? WIRE_SCRIPT_CUT : 0;
    return count;
}

void python_describe(void *context, const struct profd_frame *frame,
                     struct profd_function *function)
{
    const struct python *python = context;
    struct script_workspace *workspace = SCRIPT_WORKSPACE_OF(function, function);
    uint8_t code[CODE_BYTES_MAX] = {0};

    if (read_code(python, workspace, (uintptr_t)frame->object, code) != frame->function) {
        function->name[0] = 0;
        return;
    }
    uint64_t table = script_word(code, python->layout.code.line_table);
    uint64_t size = script_read_word(workspace->tid, table + PYTHON_OBJECT_LENGTH);
    workspace->line_format =
        python->layout.code.instructions ? WIRE_LINES_PYTHON_3_11 : WIRE_LINES_PYTHON_3_10;
    workspace->line_table_bytes =
        script_read(workspace->tid, table + PYTHON_BYTES_DATA, workspace->line_table,
                    least(size, sizeof workspace->line_table));
}
