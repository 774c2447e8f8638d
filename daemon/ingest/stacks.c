/* Unwinds a copy of a stack into the frames that the log stores. */
#include "daemon/ingest/stacks.h"

#include <string.h>

#include "daemon/symbolize/kernel.h"

void ingest_stack_clear(struct ingest_stack *stack)
{
    vec_each (origin, &stack->owned)
        store_origin_release(*origin);
    stack->owned.count = 0;
    stack->frames.count = 0;
}

void ingest_stack_free(struct ingest_stack *stack)
{
    ingest_stack_clear(stack);
    vec_free(&stack->owned);
    vec_free(&stack->frames);
}

void ingest_stacks_begin(struct ingest_stacks *stacks, struct ingest_origins *origins)
{
    stacks->origins = origins;
    stacks->unwinder = unwinder_new();
    stacks->kernel = NULL;
    stacks->caught = (struct ingest_stack){0};
}

void ingest_stacks_end(struct ingest_stacks *stacks)
{
    ingest_stack_free(&stacks->caught);
    ingest_scripts_free(&stacks->scripts);
    kernel_symbols_free(stacks->kernel);
    unwinder_free(stacks->unwinder);
}

static void add(struct ingest_stack *stack, struct store_origin *origin, uint64_t address)
{
    vec_push(&stack->frames, (struct store_frame){.origin = origin, .address = address});
}

static void add_named(struct ingest_stacks *stacks, enum store_frame_kind kind, const char *name,
                      struct ingest_stack *stack)
{
    struct store_origin *origin = store_origin_get(stacks->origins->writer, kind, name, NULL);

    vec_push(&stack->owned, origin);
    add(stack, origin, 0);
}

void ingest_stacks_add_kernel(struct ingest_stacks *stacks, const uint8_t *addresses, size_t count,
                              const char *entry, struct ingest_stack *stack)
{
    if (count && !stacks->kernel)
        stacks->kernel = kernel_symbols_new();
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        memcpy(&address, addresses + i * sizeof address, sizeof address);
        const char *name = kernel_symbol_at(stacks->kernel, address - (i > 0));
        if (name)
            add_named(stacks, STORE_FRAME_KERNEL, name, stack);
        else if (!i && !entry)
            add(stack, stacks->origins->in_kernel, 0);
    }
    if (entry && !stack->frames.count)
        add_named(stacks, STORE_FRAME_KERNEL, entry, stack);
}

static void add_user_frame(struct ingest_stacks *stacks, struct ingest_code *code,
                           const struct unwind_frame *frame, uint64_t time_ns,
                           struct ingest_stack *stack)
{
    const struct space_mapping *mapping = frame->mapping;

    if (mapping && mapping->binary) {
        ingest_origins_want(stacks->origins, mapping, frame->address - mapping->bias);
        add(stack, mapping->tag, frame->address - mapping->bias);
        return;
    }
    const char *name = ingest_code_name_at(code, frame->address, time_ns);
    if (name)
        add_named(stacks, STORE_FRAME_JIT, name, stack);
    else
        add(stack, mapping ? mapping->tag : stacks->origins->unmapped, frame->address);
}

/* Of the last stack, from that frame to its root. */
static void add_callers(struct ingest_stacks *stacks, struct ingest_code *code, size_t first,
                        uint64_t time_ns, struct ingest_stack *stack)
{
    const struct unwind_result *unwound = &stacks->unwound;

    for (size_t i = first; i < unwound->count; i++)
        add_user_frame(stacks, code, &unwound->frames[i], time_ns, stack);
    if (unwound->end != UNWIND_WHOLE || (!unwound->count && !stack->frames.count))
        add(stack, stacks->origins->truncated, unwound->truncation);
    else if (unwound->guessed)
        add(stack, stacks->origins->guessed, 0);
}

void ingest_stacks_add_user(struct ingest_stacks *stacks, struct ingest_code *code,
                            const struct unwind_input *input, uint64_t time_ns,
                            struct ingest_stack *stack)
{
    unwind_stack(stacks->unwinder, code->space, input, &stacks->unwound);
    add_callers(stacks, code, ingest_code_hidden_frames(code, &stacks->unwound), time_ns, stack);
}

static void add_script_frame(struct ingest_stacks *stacks, const struct wire_script_frame *sent,
                             struct ingest_stack *stack)
{
    struct store_frame frame = ingest_scripts_frame(&stacks->scripts, sent);

    if (!frame.origin) {
        add_named(stacks, STORE_FRAME_SCRIPT, "[unknown]", stack);
        return;
    }
    vec_push(&stack->owned, store_origin_retain(frame.origin));
    vec_push(&stack->frames, frame);
}

void ingest_stacks_add_mixed(struct ingest_stacks *stacks, struct ingest_code *code,
                             const struct unwind_input *input, struct ingest_script_stack *script,
                             uint64_t time_ns, struct ingest_stack *stack)
{
    struct unwind_result *unwound = &stacks->unwound;
    uint32_t flags = script->head.flags;

    if (flags & WIRE_SCRIPT_ALONE) {
        unwound->end = UNWIND_WHOLE;
        unwound->truncation = TRUNCATION_UNKNOWN;
        unwound->count = 0;
        unwound->guessed = false;
    } else {
        unwind_stack(stacks->unwinder, code->space, input, unwound);
    }
    if (flags & WIRE_SCRIPT_UNFINISHED)
        add(stack, stacks->origins->not_sampled, STORE_ADDRESS_UNREAD_SCRIPT);
    ingest_script_stack_place(script, code->space, unwound);
    size_t native = ingest_code_hidden_frames(code, unwound);
    for (size_t i = 0; i < script->count; i++) {
        for (; native < script->callers[i]; native++)
            add_user_frame(stacks, code, &unwound->frames[native], time_ns, stack);
        add_script_frame(stacks, &script->frames[i], stack);
    }
    if (flags & WIRE_SCRIPT_CUT)
        add(stack, stacks->origins->truncated, TRUNCATION_FRAME_LIMIT);
    else
        add_callers(stacks, code, native, time_ns, stack);
}
