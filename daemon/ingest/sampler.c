/* Checks each record of one sampler's connection, and applies it to the target. */
#include "daemon/ingest/sampler.h"

#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/text.h"
#include "daemon/ingest/kernel_entries.h"
#include "daemon/ingest/memory_trigger.h"

struct record {
    union {
        struct wire_process process;
        struct wire_process_end process_end;
        struct wire_thread thread;
        struct wire_thread_end thread_end;
        struct wire_file file;
        struct wire_map map;
        struct wire_stack stack;
        struct wire_slice slice;
        struct wire_wait wait;
        struct wire_run run;
        struct wire_usage usage;
        struct wire_speed speed;
        struct wire_quality quality;
        struct wire_jit jit;
        struct wire_note note;
        struct wire_script_function function;
    };
    struct bytes_reader fixed; /* as it came, with all that this daemon does not know */
    const uint8_t *tail;
    size_t tail_size;
    int fd; /* -1 once it is taken */
};

static struct ingest_process *process_of(const struct ingest_sampler *sampler, uint32_t pid)
{
    struct ingest_process *process = ingest_processes_find(&sampler->target->processes, pid);
    return process && process->sampler == &sampler->client ? process : NULL;
}

/* NULL unless this sampler announced it. */
static struct ingest_thread *thread_of(const struct ingest_sampler *sampler, uint32_t tid)
{
    struct ingest_thread *thread = map_get_pointer(&sampler->target->threads.by_tid, tid);
    return thread && thread->announced && process_of(sampler, thread->group->pid) ? thread : NULL;
}

/* NULL also if the thread is left out. */
static struct ingest_slices *slices_of(const struct ingest_sampler *sampler, uint32_t tid)
{
    struct ingest_thread *thread = thread_of(sampler, tid);
    return thread && !thread->skipped ? &thread->slices : NULL;
}

static const char *take_process(struct ingest_sampler *sampler, struct record *in)
{
    return ingest_processes_announce(&sampler->target->processes, &sampler->client, &in->process,
                                     in->tail, in->tail_size)
               ? NULL
               : "is past the limit of 16384 live processes";
}

static const char *take_process_end(struct ingest_sampler *sampler, struct record *in)
{
    if (in->process_end.ending > WIRE_ENDING_VANISHED)
        return "names an unknown ending";
    ingest_processes_end(&sampler->target->processes, &sampler->client, &in->process_end);
    return NULL;
}

static const char *take_thread(struct ingest_sampler *sampler, struct record *in)
{
    const struct wire_thread *news = &in->thread;
    struct ingest_process *process = process_of(sampler, news->pid);

    /* It may be from before an exec, after which another connection has taken the process over. */
    if (!process)
        return NULL;
    struct ingest_thread *thread =
        ingest_threads_get(&sampler->target->threads, &process->threads, news->tid, news->time_ns);
    if (!thread)
        return "is past the limit of 65536 live threads";
    ingest_thread_announce(thread, news);
    return NULL;
}

static const char *take_thread_end(struct ingest_sampler *sampler, struct record *in)
{
    struct ingest_thread *thread = thread_of(sampler, in->thread_end.tid);
    if (thread)
        ingest_threads_close(&sampler->target->threads, thread, in->thread_end.time_ns, true);
    return NULL;
}

static const char *take_file(struct ingest_sampler *sampler, struct record *in)
{
    uint32_t number = in->file.file;

    if (!number || number > WIRE_FILES_MAX)
        return "has a file number out of range";
    if (in->fd < 0)
        return "came without its descriptor";
    struct binary *binary = binary_cache_adopt(sampler->target->origins.cache, in->fd);
    in->fd = -1;
    binary_release(map_get_pointer(&sampler->files, number));
    map_remove(&sampler->files, number);
    if (binary)
        map_put_pointer(&sampler->files, number, binary);
    return NULL;
}

static const char *take_map(struct ingest_sampler *sampler, struct record *in)
{
    const struct wire_map *map = &in->map;
    struct ingest_process *process = process_of(sampler, map->pid);
    struct space_mapping mapping = {.start = map->start, .end = map->start + map->size};
    struct binary *binary = map_get_pointer(&sampler->files, map->file);
    uint64_t address;

    if (mapping.end <= mapping.start)
        return "maps an empty range";
    if (!process)
        return NULL;
    if (binary && binary_address_of_mapping(binary, map->file_offset, &address)) {
        mapping.binary = binary;
        mapping.bias = map->start - address;
    }
    char *path = text_utf8_new((const char *)in->tail, in->tail_size);
    ingest_origins_tag(&sampler->target->origins, &mapping, path);
    free(path);
    if (space_add(process->code.space, &mapping) < 0)
        sampler->target->figures.totals[STORE_QUALITY_RECORDS_LOST]++;
    return NULL;
}

/* Each is left empty if there is none. */
struct sections {
    struct bytes_reader script;
};

static const char *read_sections(const struct wire_stack *stack, struct bytes_reader fixed,
                                 struct sections *sections)
{
    if (!stack->sections_offset)
        return NULL;
    if (stack->sections_offset < sizeof *stack || !bytes_read(&fixed, stack->sections_offset))
        return "has sections out of place";
    while (fixed.at < fixed.end) {
        struct wire_section section;
        const uint8_t *bytes = bytes_read(&fixed, sizeof section);
        if (bytes)
            memcpy(&section, bytes, sizeof section);
        if (!bytes || !bytes_read(&fixed, WIRE_ALIGNED((uint64_t)section.size)))
            return "ends inside a section";
        bytes += sizeof section;
        if (section.tag == WIRE_SECTION_SCRIPT)
            sections->script = (struct bytes_reader){.at = bytes, .end = bytes + section.size};
    }
    return NULL;
}

static void unwind(struct ingest_sampler *sampler, struct ingest_thread *thread,
                   const struct wire_stack *copy, const uint8_t *kernel_frames,
                   const struct sections *sections)
{
    struct ingest_target *target = sampler->target;
    const struct unwind_result *unwound = &target->stacks.unwound;
    struct ingest_slices *slices = &thread->slices;
    bool asleep = copy->state == WIRE_STATE_IDLE;
    struct ingest_stack *stack = asleep           ? &slices->sleep_stack
                                 : copy->is_catch ? &target->stacks.caught
                                                  : &slices->sample_stack;
    struct ingest_code *code = &process_of(sampler, slices->pid)->code;
    struct unwind_input input = {.registers = copy->registers,
                                 .known_registers = copy->known_registers,
                                 .stack = sampler->mirror.bytes + copy->mirror_offset,
                                 .stack_bytes = copy->stack_bytes};
    struct ingest_script_stack script;

    ingest_stack_clear(stack);
    ingest_stacks_add_kernel(&target->stacks, kernel_frames, copy->kernel_frames,
                             kernel_entry_name(code->space, copy), stack);
    if (sections->script.at && ingest_script_stack_read(&script, sections->script))
        ingest_stacks_add_mixed(&target->stacks, code, &input, &script, copy->time_ns, stack);
    else
        ingest_stacks_add_user(&target->stacks, code, &input, copy->time_ns, stack);
    target->figures.totals[STORE_QUALITY_SAMPLES]++;
    target->figures.totals[STORE_QUALITY_STACKS_CUT] +=
        vec_last(&stack->frames)->origin == target->origins.truncated;
    ingest_mirror_review(&sampler->mirror, copy, sampler->quality.stack_bytes,
                         unwound->end == UNWIND_CUT);
    if (asleep)
        ingest_sleep_learn(&slices->sleep, copy, unwound, thread->inner_tid == thread->tid);
    else if (copy->is_catch)
        ingest_slices_add_catch(slices, copy, stack);
    else
        ingest_slices_add_sample(slices, copy, thread->start_ns);
}

static const char *take_stack(struct ingest_sampler *sampler, struct record *in)
{
    const struct wire_stack *copy = &in->stack;
    struct bytes_reader tail = {.at = in->tail, .end = in->tail + in->tail_size};
    const uint8_t *kernel_frames = bytes_read(&tail, copy->kernel_frames * sizeof(uint64_t));

    if (!kernel_frames || copy->kernel_frames > WIRE_KERNEL_FRAMES_MAX)
        return "has too many kernel frames";
    if (copy->state != WIRE_STATE_IDLE && copy->state > WIRE_STATE_KERNEL)
        return "has a state that no stack can have";
    struct sections sections = {0};
    const char *fault = read_sections(copy, in->fixed, &sections);
    if (!fault)
        fault = ingest_mirror_patch(&sampler->mirror, copy, tail);
    struct ingest_thread *thread = thread_of(sampler, copy->tid);
    if (!fault && thread && !thread->skipped)
        unwind(sampler, thread, copy, kernel_frames, &sections);
    return fault;
}

static const char *take_slice(struct ingest_sampler *sampler, struct record *in)
{
    struct ingest_slices *slices = slices_of(sampler, in->slice.tid);

    if (in->slice.state >= WIRE_STATE_COUNT)
        return "has an unknown state";
    if (slices)
        ingest_slices_add(slices, &in->slice);
    return NULL;
}

static const char *take_asleep(struct ingest_sampler *sampler, struct record *in)
{
    struct ingest_slices *slices = slices_of(sampler, in->slice.tid);
    if (slices)
        ingest_slices_open_sleep(slices, &in->slice);
    return NULL;
}

static void trigger_on_deadlock(struct ingest_sampler *sampler, const struct ingest_thread *thread,
                                const struct ingest_wait *wait)
{
    const struct ingest_thread *peer = thread_of(sampler, wait->facts.peer_tid);
    struct store_record when = {
        .pid = thread->group->pid, .tid = thread->tid, .time_ns = wait->facts.time_ns};
    char *reason =
        memory_printf("deadlock: %s waits for %s%s%s", thread->name,
                      peer ? peer->name : "another thread", *wait->text ? ", at " : "", wait->text);

    rings_trigger(&sampler->triggers, sampler->target, &when, reason);
    free(reason);
}

static const char *take_wait(struct ingest_sampler *sampler, struct record *in)
{
    struct ingest_thread *thread = thread_of(sampler, in->wait.tid);
    struct ingest_wait wait = {.facts = in->wait};

    if (!thread || thread->skipped)
        return NULL;
    if (wait.facts.address && wait.facts.object != WIRE_OBJECT_INTERPRETER_LOCK)
        wait.text = ingest_variable_name_new(&sampler->target->variables,
                                             process_of(sampler, thread->group->pid)->code.space,
                                             wait.facts.address);
    if (!wait.text)
        wait.text = text_utf8_new((const char *)in->tail, MIN(in->tail_size, STORE_TEXT_BYTES_MAX));
    if (*wait.facts.peer_name)
        wait.peer_name = text_utf8_new(wait.facts.peer_name, sizeof wait.facts.peer_name);
    if (wait.facts.cycle && wait.facts.cycle == thread->tid)
        trigger_on_deadlock(sampler, thread, &wait);
    ingest_slices_add_wait(&thread->slices, &wait);
    return NULL;
}

static const char *take_run(struct ingest_sampler *sampler, struct record *in)
{
    const struct wire_run *run = &in->run;
    struct ingest_slices *slices = slices_of(sampler, run->tid);

    if (run->cpu_ns > run->duration_ns || run->slept_ns > run->duration_ns)
        return "has more time in it than it lasts";
    if (!slices)
        return NULL;
    sampler->target->figures.true_cpu_ns += run->cpu_ns;
    ingest_slices_add_run(slices, run);
    return NULL;
}

static const char *take_usage(struct ingest_sampler *sampler, struct record *in)
{
    ingest_processes_add_usage(&sampler->target->processes, &in->usage);
    memory_trigger_check(&sampler->triggers, sampler->target,
                         (struct memory_reading){in->usage.pid, MEMORY_RESIDENT,
                                                 in->usage.resident_bytes, in->usage.time_ns});
    return NULL;
}

static const char *take_speed(struct ingest_sampler *sampler, struct record *in)
{
    struct store_record record = {.type = STORE_SPEED,
                                  .pid = sampler->client.hello.pid,
                                  .time_ns = store_rough_ns(in->speed.time_ns),
                                  .values[STORE_SPEED_ROUNDS_A_MS] = in->speed.rounds_a_ms};

    store_append(sampler->target->writer, &record);
    return NULL;
}

static const char *take_quality(struct ingest_sampler *sampler, struct record *in)
{
    ingest_figures_add(&sampler->target->figures, &sampler->client.hello, &sampler->quality,
                       &in->quality);
    sampler->quality = in->quality;
    return NULL;
}

static const char *take_jit(struct ingest_sampler *sampler, struct record *in)
{
    struct ingest_process *process =
        ingest_processes_find(&sampler->target->processes, in->jit.pid);

    if (in->jit.size > in->tail_size)
        return "is shorter than the data that it claims";
    if (process)
        ingest_code_feed_jit(&process->code, &in->jit, in->tail);
    return NULL;
}

static const char *take_function(struct ingest_sampler *sampler, struct record *in)
{
    struct bytes_reader tail = {.at = in->tail, .end = in->tail + in->tail_size};
    return ingest_scripts_define(&sampler->target->stacks.scripts, sampler->target->writer,
                                 &in->function, tail);
}

static const char *take_note(struct ingest_sampler *sampler, struct record *in)
{
    char *text = text_utf8_new((const char *)in->tail, in->tail_size);
    struct store_record record = {
        .type = STORE_NOTE,
        .pid = sampler->client.hello.pid,
        .time_ns = in->note.time_ns,
        .duration_ns = in->note.duration_ns,
        .values[STORE_NOTE_WARNING] = (in->note.flags & WIRE_NOTE_WARNING) != 0,
        .texts[STORE_NOTE_TEXT] = text,
    };

    store_append(sampler->target->writer, &record);
    free(text);
    return NULL;
}

static const char *take_bye(struct ingest_sampler *sampler, struct record *in)
{
    (void)in;
    sampler->client.said_bye = true;
    return NULL;
}

static const struct kind {
    const char *(*take)(struct ingest_sampler *sampler, struct record *in);
    size_t least_size;
    int times; /* how many of the fields after the header are a time and a duration */
} kinds[] = {
    [WIRE_PROCESS] = {take_process, WIRE_PROCESS_LEAST, 1},
    [WIRE_PROCESS_END] = {take_process_end, WIRE_PROCESS_END_LEAST, 1},
    [WIRE_THREAD] = {take_thread, WIRE_THREAD_LEAST, 1},
    [WIRE_THREAD_END] = {take_thread_end, WIRE_THREAD_END_LEAST, 1},
    [WIRE_FILE] = {take_file, WIRE_FILE_LEAST, 0},
    [WIRE_MAP] = {take_map, WIRE_MAP_LEAST, 0},
    [WIRE_STACK] = {take_stack, WIRE_STACK_LEAST, 2},
    [WIRE_SLICE] = {take_slice, WIRE_SLICE_LEAST, 2},
    [WIRE_ASLEEP] = {take_asleep, WIRE_SLICE_LEAST, 2},
    [WIRE_RUN] = {take_run, WIRE_RUN_LEAST, 2},
    [WIRE_USAGE] = {take_usage, WIRE_USAGE_LEAST, 1},
    [WIRE_QUALITY] = {take_quality, WIRE_QUALITY_LEAST, 1},
    [WIRE_JIT] = {take_jit, WIRE_JIT_LEAST, 1},
    [WIRE_NOTE] = {take_note, WIRE_NOTE_LEAST, 2},
    [WIRE_BYE] = {take_bye, WIRE_BYE_LEAST, 1},
    [WIRE_WAIT] = {take_wait, WIRE_WAIT_LEAST, 2},
    [WIRE_SCRIPT_FUNCTION] = {take_function, WIRE_SCRIPT_FUNCTION_LEAST, 0},
    [WIRE_SPEED] = {take_speed, WIRE_SPEED_LEAST, 1},
};

static const char *take(struct ingest_sampler *sampler, struct wire_header header,
                        const uint8_t *bytes, struct record *record)
{
    const struct kind *kind = &kinds[header.type < COUNT_OF(kinds) ? header.type : 0];
    size_t fixed = header.tail_offset ? header.tail_offset : header.size;

    if (!kind->take)
        return NULL;
    if (fixed < kind->least_size || fixed > header.size)
        return "is shorter than its type needs";
    memset(record, 0, offsetof(struct record, fixed));
    memcpy(record, bytes, MIN(fixed, offsetof(struct record, fixed)));
    record->fixed = (struct bytes_reader){.at = bytes, .end = bytes + fixed};
    record->tail = bytes + fixed;
    record->tail_size = header.size - fixed;
    if ((kind->times > 0 && record->note.time_ns > INGEST_TIME_MAX) ||
        (kind->times > 1 && record->note.duration_ns > INGEST_TIME_MAX))
        return "has a time out of range";
    if (kind->times)
        sampler->client.time_ns = MAX(sampler->client.time_ns, record->note.time_ns);
    outer_ids_replace(&sampler->ids, &record->note.header, &sampler->target->spare_tid);
    return kind->take(sampler, record);
}

const char *ingest_sampler_take(struct ingest_sampler *sampler, struct wire_header header,
                                const uint8_t *bytes, int fd)
{
    struct record record = {.fd = fd};
    const char *fault = take(sampler, header, bytes, &record);

    if (record.fd >= 0)
        close(record.fd);
    return fault;
}

void ingest_sampler_end(struct ingest_sampler *sampler)
{
    ingest_processes_abandon(&sampler->target->processes, &sampler->client);
    map_each (file, &sampler->files)
        binary_release(file->pointer);
    map_free(&sampler->files);
    outer_ids_end(&sampler->ids);
    ingest_mirror_free(&sampler->mirror);
}
