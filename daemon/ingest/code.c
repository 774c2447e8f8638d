/* Where a process's code comes from: mapped files, and the names of generated code. */
#include <unistd.h>

#include "daemon/base/text.h"
#include "daemon/ingest/state.h"
#include "daemon/symbolize/jit.h"

enum {
    UNNAMED_MAX = 1 << 16
};

const char *ingest_code_file(struct ingest_stream *stream, const struct ingest_record *in)
{
    uint32_t number = in->file.file;
    if (!number || number > WIRE_FILES_MAX)
        return "has a file number out of range";
    int fd = ingest_stream_next_fd(stream);
    if (fd < 0)
        return "came without its descriptor";

    struct binary *binary = shelf_adopt(stream->ingest->shelf, fd);
    binary_release(map_get_pointer(&stream->files, number));
    map_remove(&stream->files, number);
    if (binary)
        map_put_pointer(&stream->files, number, binary);
    return NULL;
}

/* Mappings are copied and replaced without a word, so their origins last as long as the ingest. */
static struct store_origin *origin_of(struct ingest *ingest, const struct binary *binary,
                                      const struct ingest_record *in)
{
    char *path = text_utf8_new((const char *)in->tail, in->tail_size);
    struct store_origin *origin =
        store_origin_get(ingest->writer, binary ? STORE_FRAME_NATIVE : STORE_FRAME_UNKNOWN, path,
                         binary ? binary_id(binary) : NULL);
    bool known = map_get(&ingest->origins, (uintptr_t)origin);

    free(path);
    if (known || ingest->origins.count >= INGEST_ORIGINS_MAX) {
        store_origin_release(origin);
        return known ? origin : NULL;
    }
    map_put_pointer(&ingest->origins, (uintptr_t)origin, origin);
    return origin;
}

const char *ingest_code_map(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_map *map = &in->map;
    struct ingest_process *process = map_get_pointer(&stream->ingest->processes, map->pid);
    struct space_mapping mapping = {.start = map->start, .end = map->start + map->size};
    struct binary *binary = map_get_pointer(&stream->files, map->file);
    uint64_t address;

    if (mapping.end <= mapping.start)
        return "maps an empty range";
    if (!process || process->sampler != stream)
        return NULL;
    if (binary && binary_address_of_mapping(binary, map->file_offset, &address)) {
        mapping.binary = binary;
        mapping.bias = map->start - address;
    }
    mapping.tag = origin_of(stream->ingest, mapping.binary, in);
    if (!mapping.tag)
        mapping = (struct space_mapping){
            .start = mapping.start, .end = mapping.end, .tag = stream->ingest->unmapped};
    if (space_add(process->space, &mapping) < 0)
        ingest_count(stream->ingest, STORE_QUALITY_RECORDS_LOST, 1);
    return NULL;
}

struct jit *ingest_jit(struct ingest *ingest, uint32_t pid)
{
    struct ingest_process *process = ingest_processes_get(ingest, pid);
    if (process && !process->jit)
        process->jit = jit_new();
    return process ? process->jit : NULL;
}

void ingest_code_name_late(struct ingest *ingest, struct ingest_process *process)
{
    struct map still_unnamed = {0};

    if (!process->jit)
        return;
    map_each (entry, &process->unnamed) {
        const char *name = jit_name_at(process->jit, entry->key, entry->value);
        if (name)
            store_append(ingest->writer, &(struct store_record){.type = STORE_LATE_NAME,
                                                                .pid = process->pid,
                                                                .time_ns = entry->value,
                                                                .values = {entry->key},
                                                                .texts = {name}});
        else
            map_put(&still_unnamed, entry->key, entry->value);
    }
    map_free(&process->unnamed);
    process->unnamed = still_unnamed;
    process->jit_grew = false;
}

const char *ingest_code_jit(struct ingest_stream *stream, const struct ingest_record *in)
{
    const struct wire_jit *part = &in->jit;
    struct ingest_process *process = map_get_pointer(&stream->ingest->processes, part->pid);

    if (part->size > in->tail_size)
        return "is shorter than the data that it claims";
    if (!process)
        return NULL;
    struct jit *jit = ingest_jit(stream->ingest, part->pid);
    if (part->format == WIRE_JIT_PERF_MAP)
        jit_feed_perf_map(jit, part->time_ns, in->tail, part->size);
    else if (part->format == WIRE_JIT_DUMP)
        jit_feed_dump(jit, part->time_ns, in->tail, part->size);
    process->jit_grew = true;
    return NULL;
}

struct store_frame ingest_code_frame(struct ingest *ingest, struct ingest_process *process,
                                     const struct unwind_frame *frame, uint64_t time_ns,
                                     struct ingest_stack *stack)
{
    const struct space_mapping *mapping = frame->mapping;
    if (mapping && mapping->binary) {
        if (!map_get(&ingest->wanted, (uintptr_t)mapping->tag)) {
            shelf_want(ingest->shelf, mapping->binary);
            map_put(&ingest->wanted, (uintptr_t)mapping->tag, true);
        }
        return (struct store_frame){mapping->tag, frame->address - mapping->bias};
    }
    const char *name = process->jit ? jit_name_at(process->jit, frame->address, time_ns) : NULL;
    if (name)
        return (struct store_frame){
            *vec_push(&stack->owned, store_origin_get(ingest->writer, STORE_FRAME_JIT, name, NULL)),
            0};
    if (process->unnamed.count < UNNAMED_MAX)
        map_put(&process->unnamed, frame->address, time_ns | 1);
    return (struct store_frame){mapping ? mapping->tag : ingest->unmapped, frame->address};
}
