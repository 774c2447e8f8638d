/* The functions of a target's scripts, and where their frames belong in a native stack. */
#include "daemon/ingest/scripts.h"

#include <sys/param.h>

#include "daemon/base/text.h"
#include "daemon/ingest/script_lines.h"

enum {
    RECENT_BYTES_MAX = 32 << 20,
    FUNCTION_OVERHEAD_BYTES = 256,
};

struct function {
    struct store_origin *origin;
    uint32_t first_line;
    bool has_plain_lines;
    struct script_lines lines;
    size_t bytes;
};

static void free_function(struct function *function)
{
    if (!function)
        return;
    store_origin_release(function->origin);
    vec_free(&function->lines);
    free(function);
}

static void free_functions(struct map *functions)
{
    map_each (entry, functions)
        free_function(entry->pointer);
    map_free(functions);
}

void ingest_scripts_free(struct ingest_scripts *scripts)
{
    free_functions(&scripts->recent);
    free_functions(&scripts->older);
}

static void keep(struct ingest_scripts *scripts, uint64_t number, struct function *function)
{
    if (scripts->recent_bytes > RECENT_BYTES_MAX) {
        free_functions(&scripts->older);
        *scripts = (struct ingest_scripts){.older = scripts->recent};
    }
    free_function(map_get_pointer(&scripts->recent, number));
    map_put_pointer(&scripts->recent, number, function);
    scripts->recent_bytes += function->bytes;
}

const char *ingest_scripts_define(struct ingest_scripts *scripts, struct store_writer *writer,
                                  const struct wire_script_function *news, struct bytes_reader tail)
{
    const char *texts =
        (const char *)bytes_read(&tail, (size_t)news->name_bytes + news->file_bytes);
    const uint8_t *table = bytes_read(&tail, news->line_bytes);

    if (!texts || !table)
        return "is shorter than the data that it claims";
    char *name = text_utf8_new(texts, news->name_bytes);
    char *file = text_utf8_new(texts + news->name_bytes, news->file_bytes);
    struct function *function = memory_new(sizeof *function);

    function->origin = store_origin_get(writer, STORE_FRAME_SCRIPT, name, file);
    function->first_line = news->first_line;
    function->has_plain_lines = news->line_format == WIRE_LINES_PLAIN;
    function->lines = script_lines_new(
        news->line_format, (struct bytes_reader){.at = table, .end = tail.at}, news->first_line);
    function->bytes = FUNCTION_OVERHEAD_BYTES + strlen(name) + strlen(file) +
                      function->lines.capacity * sizeof *function->lines.items;
    keep(scripts, news->function, function);
    free(name);
    free(file);
    return NULL;
}

struct store_frame ingest_scripts_frame(struct ingest_scripts *scripts,
                                        const struct wire_script_frame *frame)
{
    struct function *function = map_get_pointer(&scripts->recent, frame->function);

    if (!function && (function = map_get_pointer(&scripts->older, frame->function))) {
        map_remove(&scripts->older, frame->function);
        keep(scripts, frame->function, function);
    }
    if (!function)
        return (struct store_frame){0};
    uint32_t line = function->has_plain_lines ? frame->position
                                              : script_lines_at(&function->lines, frame->position);
    return (struct store_frame){function->origin, store_frame_lines(line, function->first_line)};
}

bool ingest_script_stack_read(struct ingest_script_stack *stack, struct bytes_reader section)
{
    const uint8_t *head = bytes_read(&section, sizeof stack->head);

    if (!head)
        return false;
    memcpy(&stack->head, head, sizeof stack->head);
    stack->count = (size_t)(section.end - section.at) / sizeof *stack->frames;
    stack->head.flags |= stack->count > WIRE_SCRIPT_FRAMES_MAX ? WIRE_SCRIPT_CUT : 0;
    stack->count = MIN(stack->count, WIRE_SCRIPT_FRAMES_MAX);
    memcpy(stack->frames, section.at, stack->count * sizeof *stack->frames);
    return true;
}

static const char *symbol_at(const struct space_mapping *mapping, uint64_t address)
{
    return mapping && mapping->binary ? binary_symbol_at(mapping->binary, address - mapping->bias)
                                      : NULL;
}

/* The innermost one. With none, frames go to the leaf, unless it may be in the part that is cut. */
static size_t find_evaluator(uint64_t evaluator, struct space *space,
                             const struct unwind_result *unwound)
{
    const struct space_mapping *mapping = space_find(space, evaluator);
    const char *name = symbol_at(mapping, evaluator);

    for (size_t i = 0; name && i < unwound->count; i++) {
        const struct unwind_frame *frame = &unwound->frames[i];
        const char *found = frame->mapping == mapping ? symbol_at(mapping, frame->address) : NULL;
        if (found && strcmp(found, name) == 0)
            return i;
    }
    return name && unwound->end != UNWIND_WHOLE ? unwound->count : 0;
}

/* Searches from a frame outward. The stack may continue on another, lower in memory. */
static size_t find_holder(uint64_t anchor, const struct unwind_result *unwound, size_t from)
{
    for (size_t i = from; i + 1 < unwound->count; i++)
        if (anchor >= unwound->frames[i].sp && anchor < unwound->frames[i + 1].sp)
            return i;
    return unwound->end == UNWIND_WHOLE ? from : unwound->count;
}

void ingest_script_stack_place(struct ingest_script_stack *stack, struct space *space,
                               const struct unwind_result *unwound)
{
    size_t placed = 0, caller = 0;

    for (size_t i = 0; i < stack->count; i++) {
        uint64_t anchor = stack->frames[i].anchor;
        if (anchor)
            caller = find_holder(anchor, unwound, caller);
        else if (!placed && i + 1 == stack->count)
            caller = find_evaluator(stack->head.evaluator, space, unwound);
        while (placed <= i && (anchor || i + 1 == stack->count))
            stack->callers[placed++] = (uint16_t)caller;
    }
}
