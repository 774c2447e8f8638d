/* The code of one process: what is mapped, what generated code is called, and which is ours. */
#include "daemon/ingest/code.h"

#include "daemon/base/memory.h"

enum {
    UNNAMED_MAX = 1 << 16
};

static void store_late_names(struct ingest_code *code)
{
    struct map still_unnamed = {0};

    map_each (entry, &code->unnamed) {
        const char *name = jit_name_at(code->jit, entry->key, entry->value);
        if (name)
            store_append(code->writer,
                         &(struct store_record){.type = STORE_LATE_NAME,
                                                .pid = code->pid,
                                                .time_ns = entry->value,
                                                .values[STORE_LATE_NAME_ADDRESS] = entry->key,
                                                .texts[STORE_LATE_NAME_TEXT] = name});
        else
            map_put(&still_unnamed, entry->key, entry->value);
    }
    map_free(&code->unnamed);
    code->unnamed = still_unnamed;
    code->jit_grew = false;
}

void ingest_code_name_late(struct ingest_code *code)
{
    if (code->jit_grew)
        store_late_names(code);
}

void ingest_code_replace(struct ingest_code *code, struct space *space)
{
    if (code->jit)
        store_late_names(code);
    space_free(code->space);
    jit_free(code->jit);
    map_free(&code->unnamed);
    *code = (struct ingest_code){.writer = code->writer, .pid = code->pid, .space = space};
}

static bool is_trampoline(void *jit, uint64_t address)
{
    return jit_is_trampoline(jit, address);
}

void ingest_code_inherit(struct ingest_code *code, struct ingest_code *parent, uint64_t time_ns)
{
    ingest_code_replace(code, space_copy_new(parent->space));
    code->jit = jit_fork_new(ingest_code_jit(parent), time_ns);
    space_set_trampoline_test(code->space, is_trampoline, code->jit);
}

struct jit *ingest_code_jit(struct ingest_code *code)
{
    if (!code->jit)
        code->jit = jit_new();
    return code->jit;
}

void ingest_code_feed_jit(struct ingest_code *code, const struct wire_jit *part, const void *bytes)
{
    struct jit *jit = ingest_code_jit(code);

    if (part->flags & WIRE_JIT_FIRST_BYTES)
        jit_restart_perf_map(jit);
    if (part->format == WIRE_JIT_PERF_MAP)
        jit_feed_perf_map(jit, part->time_ns, bytes, part->size);
    else if (part->format == WIRE_JIT_DUMP)
        jit_feed_dump(jit, part->time_ns, bytes, part->size);
    code->jit_grew = true;
    space_set_trampoline_test(code->space, is_trampoline, jit);
    const char *note = jit_note_once(jit);
    if (note)
        store_append(code->writer, &(struct store_record){.type = STORE_NOTE,
                                                          .pid = code->pid,
                                                          .time_ns = part->time_ns,
                                                          .texts[STORE_NOTE_TEXT] = note});
}

const char *ingest_code_name_at(struct ingest_code *code, uint64_t address, uint64_t time_ns)
{
    const char *name = code->jit ? jit_name_at(code->jit, address, time_ns) : NULL;

    if (!name && code->unnamed.count < UNNAMED_MAX)
        map_put(&code->unnamed, address, time_ns | 1);
    return name;
}

static bool is_hook(const struct ingest_code *code, uint64_t address)
{
    for (size_t i = 0; i < code->hooks_count; i++)
        if (address - code->hooks[i].start < code->hooks[i].size)
            return true;
    return false;
}

void ingest_code_hide(struct ingest_code *code, uint64_t start, uint64_t size)
{
    if (!size || is_hook(code, start) || code->hooks_count == COUNT_OF(code->hooks))
        return;
    code->hooks[code->hooks_count].start = start;
    code->hooks[code->hooks_count++].size = size;
}

size_t ingest_code_hidden_frames(const struct ingest_code *code,
                                 const struct unwind_result *unwound)
{
    for (size_t count = unwound->count; code->hooks_count && count > 1; count--)
        if (is_hook(code, unwound->frames[count - 2].address))
            return count - 1;
    return 0;
}
