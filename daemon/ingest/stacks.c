/* Rebuilds each copied stack from its patches, unwinds it, and stores the sample. */
#include "daemon/ingest/state.h"
#include "daemon/symbolize/kernel.h"

enum {
    /* The copy grows when more than one in this many recent samples were cut. */
    TOLERATED_CUTS = 200,
    RECENT_SAMPLES = 4096,
};

static void clear(struct ingest_stack *stack)
{
    vec_each (origin, &stack->owned)
        store_origin_release(*origin);
    stack->owned.count = 0;
    stack->frames.count = 0;
}

void ingest_stacks_free(struct ingest_stack *stack)
{
    clear(stack);
    vec_free(&stack->owned);
    vec_free(&stack->frames);
}

static const char *apply_patches(struct ingest_stream *stream, const struct wire_stack *sample,
                                 struct bytes_reader *reader)
{
    if (sample->stack_bytes > WIRE_STACK_MAX ||
        sample->mirror_offset > WIRE_MIRROR_SIZE - sample->stack_bytes)
        return "has a stack that does not fit the mirror";
    if (!stream->mirror)
        stream->mirror = memory_new(WIRE_MIRROR_SIZE);
    while (reader->at < reader->end) {
        struct wire_patch patch;
        const uint8_t *bytes = bytes_read(reader, sizeof patch);
        if (!bytes)
            return "ends inside a patch";
        memcpy(&patch, bytes, sizeof patch);
        bytes = bytes_read(reader, WIRE_ALIGNED((uint64_t)patch.size));
        if (!bytes || (uint64_t)patch.offset + patch.size > sample->stack_bytes)
            return "has a patch outside its stack";
        memcpy(stream->mirror + sample->mirror_offset + patch.offset, bytes, patch.size);
    }
    return NULL;
}

/* No tag has a meaning yet, so this only checks that they are whole. */
static const char *read_sections(const struct wire_stack *sample, struct bytes_reader fixed)
{
    if (!sample->sections_offset)
        return NULL;
    if (sample->sections_offset < sizeof *sample || !bytes_read(&fixed, sample->sections_offset))
        return "has sections out of place";
    while (fixed.at < fixed.end) {
        struct wire_section section;
        const uint8_t *bytes = bytes_read(&fixed, sizeof section);
        if (bytes)
            memcpy(&section, bytes, sizeof section);
        if (!bytes || !bytes_read(&fixed, WIRE_ALIGNED((uint64_t)section.size)))
            return "ends inside a section";
    }
    return NULL;
}

static void add_kernel_frames(struct ingest *ingest, const uint8_t *addresses, size_t count,
                              struct ingest_stack *stack)
{
    if (count && !ingest->kernel)
        ingest->kernel = kernel_symbols_new();
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        memcpy(&address, addresses + i * sizeof address, sizeof address);
        const char *name = kernel_symbol_at(ingest->kernel, address - (i > 0));
        struct store_origin *origin = ingest->in_kernel;
        if (name)
            origin = *vec_push(&stack->owned,
                               store_origin_get(ingest->writer, STORE_FRAME_KERNEL, name, NULL));
        if (name || !i)
            vec_push(&stack->frames, (struct store_frame){origin, 0});
    }
}

static bool is_hook(const struct ingest_process *process, uint64_t address)
{
    for (size_t i = 0; i < process->hooks_count; i++)
        if (address - process->hooks[i].start < process->hooks[i].size)
            return true;
    return false;
}

void ingest_hide_code(struct ingest *ingest, uint32_t pid, uint64_t start, uint64_t size)
{
    struct ingest_process *process = map_get_pointer(&ingest->processes, pid);
    if (!process || !size || is_hook(process, start) ||
        process->hooks_count == COUNT_OF(process->hooks))
        return;
    process->hooks[process->hooks_count].start = start;
    process->hooks[process->hooks_count++].size = size;
}

/* How many frames at the leaf are a hook and what it called. */
static size_t hook_frames(const struct ingest_process *process, const struct unwind_result *unwound)
{
    for (size_t count = unwound->count; process->hooks_count && count > 1; count--)
        if (is_hook(process, unwound->frames[count - 2].address))
            return count - 1;
    return 0;
}

static void add_user_frames(struct ingest *ingest, struct ingest_process *process,
                            const struct unwind_input *input, uint64_t time_ns,
                            struct ingest_stack *stack)
{
    const struct unwind_result *unwound = &ingest->unwound;

    unwind_stack(ingest->unwinder, process->space, input, &ingest->unwound);
    for (size_t i = hook_frames(process, unwound); i < unwound->count; i++)
        vec_push(&stack->frames,
                 ingest_code_frame(ingest, process, &unwound->frames[i], time_ns, stack));
    if (unwound->end != UNWIND_WHOLE || !unwound->count)
        vec_push(&stack->frames, (struct store_frame){ingest->truncated, 0});
    else if (unwound->guessed)
        vec_push(&stack->frames, (struct store_frame){ingest->guessed, 0});
}

void ingest_unwind(struct ingest *ingest, const struct unwind_input *input,
                   struct store_record *record)
{
    struct ingest_process *process = map_get_pointer(&ingest->processes, record->pid);
    clear(&ingest->scratch);
    if (process)
        add_user_frames(ingest, process, input, record->time_ns, &ingest->scratch);
    record->frames = ingest->scratch.frames.items;
    record->frame_count = ingest->scratch.frames.count;
}

static void raise_advice(struct ingest_stream *stream, uint32_t *advised, uint32_t wanted,
                         uint32_t most)
{
    wanted = wanted < most ? wanted : most;
    if (wanted <= *advised)
        return;
    *advised = wanted;
    stream->has_advice = true;
}

static void advise(struct ingest_stream *stream, const struct wire_stack *sample, bool cut)
{
    if (sample->state == WIRE_STATE_IDLE) {
        if (cut)
            raise_advice(stream, &stream->advice.sleep_stack_bytes, sample->stack_bytes * 8,
                         WIRE_STACK_MAX);
        return;
    }
    if (++stream->recent_samples > RECENT_SAMPLES)
        stream->recent_samples = stream->recent_cuts = 0;
    /* A copy that ended early met the end of its mapping, and a larger one would too. */
    if (!cut || sample->stack_bytes < stream->quality.stack_bytes)
        return;
    if (++stream->recent_cuts > 1 && stream->recent_cuts * TOLERATED_CUTS > stream->recent_samples)
        raise_advice(stream, &stream->advice.sample_stack_bytes, sample->stack_bytes * 2,
                     WIRE_SAMPLE_STACK_MAX);
}

static void count(struct ingest *ingest, const struct wire_stack *sample, enum unwind_end end)
{
    uint32_t most = sample->state == WIRE_STATE_IDLE ? WIRE_STACK_MAX : WIRE_SAMPLE_STACK_MAX;

    ingest_count(ingest, STORE_QUALITY_SAMPLES, 1);
    ingest_count(ingest, STORE_QUALITY_STACKS_CUT, end != UNWIND_WHOLE);
    ingest_count(ingest, STORE_QUALITY_STACKS_BROKEN, end == UNWIND_BROKEN);
    ingest_count(ingest, STORE_QUALITY_STACKS_TOO_DEEP,
                 end == UNWIND_CUT && sample->stack_bytes >= most);
}

static void store_sample(struct ingest *ingest, const struct ingest_thread *thread,
                         const struct wire_stack *sample)
{
    uint64_t start_ns = sample->time_ns > thread->start_ns + sample->weight_ns
                            ? sample->time_ns - sample->weight_ns
                            : thread->start_ns;
    store_append(ingest->writer, &(struct store_record){
                                     .type = STORE_SLICE,
                                     .pid = thread->process->pid,
                                     .tid = thread->tid,
                                     .time_ns = store_rough_ns(start_ns),
                                     .duration_ns = sample->weight_ns,
                                     .values = {sample->state, STORE_SLICE_SAMPLE},
                                     .frames = thread->sample.frames.items,
                                     .frame_count = thread->sample.frames.count,
                                 });
}

const char *ingest_stacks_receive(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest *ingest = stream->ingest;
    const struct wire_stack *sample = &in->stack;
    struct bytes_reader reader = {in->tail, in->tail + in->tail_size, false};
    const uint8_t *kernel = bytes_read(&reader, sample->kernel_frames * sizeof(uint64_t));
    bool asleep = sample->state == WIRE_STATE_IDLE;

    if (!kernel || sample->kernel_frames > WIRE_KERNEL_FRAMES_MAX)
        return "has too many kernel frames";
    if (!asleep && sample->state > WIRE_STATE_KERNEL)
        return "has a state that no stack can have";
    const char *fault = read_sections(sample, in->fixed);
    if (!fault)
        fault = apply_patches(stream, sample, &reader);
    struct ingest_thread *thread = ingest_threads_find(stream, sample->tid);
    if (fault || !thread)
        return fault;

    struct ingest_stack *stack = asleep ? &thread->sleep : &thread->sample;
    struct unwind_input input = {sample->registers, sample->known_registers,
                                 stream->mirror + sample->mirror_offset, sample->stack_bytes};
    clear(stack);
    add_kernel_frames(ingest, kernel, sample->kernel_frames, stack);
    add_user_frames(ingest, thread->process, &input, sample->time_ns, stack);
    count(ingest, sample, ingest->unwound.end);
    advise(stream, sample, ingest->unwound.end == UNWIND_CUT);
    if (asleep)
        thread->sleep_state = (uint8_t)ingest_waits_classify(sample, &ingest->unwound);
    else
        store_sample(ingest, thread, sample);
    return NULL;
}
