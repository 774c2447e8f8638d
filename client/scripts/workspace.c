/* Turns a runtime's walk into the records of the wire. */
#include "client/scripts/workspace.h"

#include "client/cpu/cpu.h"
#include "client/os/arithmetic.h"
#include "client/scripts/hash.h"

static uint16_t append_text(uint8_t **end, const char *text, size_t size)
{
    uint16_t length = 0;

    for (; length < size && text[length]; length++)
        *(*end)++ = (uint8_t)text[length];
    return length;
}

static bool send_function(struct script_workspace *workspace, const struct profd_runtime *runtime,
                          const struct profd_frame *frame, uint64_t number)
{
    struct profd_function *function = &workspace->function;
    struct script_function *record = &workspace->record;
    uint8_t *end = record->tail;

    function->name[0] = function->file[0] = 0;
    function->first_line = 0;
    workspace->line_format = WIRE_LINES_PLAIN;
    workspace->line_table_bytes = 0;
    runtime->describe(runtime->context, frame, function);
    if (!function->name[0])
        return false;
    record->head =
        (struct wire_script_function){.function = number,
                                      .first_line = function->first_line,
                                      .line_format = workspace->line_format,
                                      .line_bytes = (uint32_t)workspace->line_table_bytes};
    record->head.name_bytes = append_text(&end, function->name, sizeof function->name);
    record->head.file_bytes = append_text(&end, function->file, sizeof function->file);
    cpu_copy(end, workspace->line_table, workspace->line_table_bytes);
    end += workspace->line_table_bytes;
    return workspace->send(workspace->send_context, record, (size_t)(end - (uint8_t *)record));
}

const struct script_stack *script_take(struct script_workspace *workspace,
                                       const struct profd_runtime *runtime)
{
    struct script_stack *stack = &workspace->stack;

    workspace->flags = 0;
    size_t count = least(runtime->walk(runtime->context, workspace->frames, WIRE_SCRIPT_FRAMES_MAX),
                         WIRE_SCRIPT_FRAMES_MAX);
    if (!count && !workspace->flags)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct profd_frame *frame = &workspace->frames[i];
        uint64_t number = script_hash(workspace->salt, frame->function);
        struct script_keys *sent = &workspace->sent[number % SCRIPT_SENT_SETS];
        uint64_t receipt = script_hash(number, workspace->epoch);

        if (!script_keys_have(sent, receipt) && send_function(workspace, runtime, frame, number))
            script_keys_add(sent, receipt);
        stack->frames[i] = (struct wire_script_frame){
            .function = number, .anchor = (uintptr_t)frame->anchor, .position = frame->line};
    }
    stack->section = (struct wire_section){
        WIRE_SECTION_SCRIPT, (uint32_t)(sizeof stack->head + count * sizeof *stack->frames)};
    stack->head = (struct wire_script){
        .evaluator = (uintptr_t)runtime->evaluator,
        .flags = workspace->flags | (count == WIRE_SCRIPT_FRAMES_MAX ? WIRE_SCRIPT_CUT : 0)};
    return stack;
}
