/* Cuts one connection's bytes into records, checks their framing, and hands each on. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/base/text.h"
#include "daemon/binary/cpu.h"
#include "daemon/ingest/rings.h"
#include "daemon/ingest/state.h"

enum {
    HELLO_MAX = 4096,
    WAITING_FDS_MAX = 1024,
};

/* Leaves room to add two times without overflow. */
#define TIME_MAX (UINT64_MAX >> 2)

static bool is_recording_id(const char id[WIRE_ID_SIZE])
{
    return id[0] && !id[WIRE_ID_SIZE - 1] &&
           !id[strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz")];
}

static int check_hello(const struct wire_hello *hello, struct error *error)
{
    if (hello->role == WIRE_ROLE_CONTROL)
        return 0;
    if (!is_recording_id(hello->recording))
        return error_set(error, -EPROTO, "its recording ID is not 1 to 15 of 0-9 and a-z");
    if (hello->architecture != CPU_ELF_MACHINE)
        return error_set(error, -EPROTONOSUPPORT,
                         "it is built for ELF machine %u, and this daemon unwinds only the stacks "
                         "of machine %u; run a daemon built for the program's architecture",
                         hello->architecture, CPU_ELF_MACHINE);
    if (hello->role == WIRE_ROLE_SAMPLER &&
        (hello->time_ns > TIME_MAX || hello->interval_ns < 1000 || hello->interval_ns > TIME_MAX))
        return error_set(error, -EPROTO, "its hello has a time or an interval out of range");
    return 0;
}

int ingest_read_hello(const void *bytes, size_t size, struct wire_hello *hello, struct error *error)
{
    *hello = (struct wire_hello){0};
    if (size < offsetof(struct wire_hello, recording))
        return 0;
    memcpy(hello, bytes, offsetof(struct wire_hello, recording));
    if (hello->header.type != WIRE_HELLO || hello->magic != WIRE_MAGIC)
        return error_set(error, -EPROTO, "it does not speak profd's wire format");
    if (hello->version > WIRE_VERSION)
        return error_set(error, -EPROTONOSUPPORT,
                         "it speaks wire version %u, and this daemon only %u; upgrade the daemon",
                         hello->version, WIRE_VERSION);
    if (hello->header.size < WIRE_HELLO_LEAST || hello->header.size > HELLO_MAX ||
        hello->header.size % WIRE_ALIGN)
        return error_set(error, -EPROTO, "its hello has a size of %u bytes", hello->header.size);
    if (size < hello->header.size)
        return 0;
    memcpy(hello, bytes, MIN(hello->header.size, sizeof *hello));
    hello->name[WIRE_NAME_SIZE - 1] = 0;
    if (!hello->architecture) {
        hello->architecture = EM_X86_64;
        hello->flags |= hello->flags & WIRE_HELLO_KEEP ? WIRE_HELLO_OUTSIDE : 0;
    }
    int status = check_hello(hello, error);
    return status < 0 ? status : (int)hello->header.size;
}

struct ingest_stream *ingest_stream_new(struct ingest *ingest, const struct wire_hello *hello,
                                        int peer_pid)
{
    struct ingest_stream *stream = memory_new(sizeof *stream);
    stream->ingest = ingest;
    stream->hello = *hello;
    stream->peer_pid = peer_pid;
    stream->time_ns = hello->time_ns;
    if (hello->role == WIRE_ROLE_SAMPLER)
        vec_push(&ingest->samplers, stream);
    return stream;
}

void ingest_stream_take_fd(struct ingest_stream *stream, int fd)
{
    /* One too many is enough for the next feed to refuse the stream. */
    if (stream->fds.count > WAITING_FDS_MAX)
        close(fd);
    else
        vec_push(&stream->fds, fd);
}

int ingest_stream_next_fd(struct ingest_stream *stream)
{
    if (!stream->fds.count)
        return -1;
    int fd = stream->fds.items[0];
    memmove(stream->fds.items, stream->fds.items + 1, --stream->fds.count * sizeof fd);
    return fd;
}

static uint64_t growth(uint64_t now, uint64_t before)
{
    return now > before ? now - before : 0;
}

static const char *receive_quality(struct ingest_stream *stream, const struct ingest_record *in)
{
    struct ingest *ingest = stream->ingest;
    const struct wire_quality *now = &in->quality, *old = &stream->quality;

    ingest_count(ingest, STORE_QUALITY_SAMPLES_LOST, growth(now->samples_lost, old->samples_lost));
    ingest_count(ingest, STORE_QUALITY_RECORDS_LOST, growth(now->records_lost, old->records_lost));
    ingest_count(ingest, STORE_QUALITY_SWITCHES, growth(now->switches, old->switches));
    ingest->sampler_cpu_ns += growth(now->own_cpu_ns, old->own_cpu_ns);
    if (now->engine != WIRE_ENGINE_NONE) {
        ingest->engine = now->engine;
        ingest->default_rate = stream->hello.flags & WIRE_HELLO_DEFAULT_RATE;
    }
    stream->quality = *now;
    return NULL;
}

static const char *receive_note(struct ingest_stream *stream, const struct ingest_record *in)
{
    char *text = text_utf8_new((const char *)in->tail, in->tail_size);
    store_append(stream->ingest->writer,
                 &(struct store_record){.type = STORE_NOTE,
                                        .pid = stream->hello.pid,
                                        .time_ns = in->note.time_ns,
                                        .duration_ns = in->note.duration_ns,
                                        .values[STORE_NOTE_WARNING] =
                                            (in->note.flags & WIRE_NOTE_WARNING) != 0,
                                        .texts[STORE_NOTE_TEXT] = text});
    free(text);
    return NULL;
}

static const char *receive_bye(struct ingest_stream *stream, const struct ingest_record *in)
{
    (void)in;
    stream->said_bye = true;
    return NULL;
}

static const struct kind {
    ingest_handler *handle;
    size_t least_size;
    int times; /* how many of the fields after the header are a time and a duration */
} kinds[] = {
    [WIRE_PROCESS] = {ingest_processes_announce, WIRE_PROCESS_LEAST, 1},
    [WIRE_PROCESS_END] = {ingest_processes_end, WIRE_PROCESS_END_LEAST, 1},
    [WIRE_THREAD] = {ingest_threads_announce, WIRE_THREAD_LEAST, 1},
    [WIRE_THREAD_END] = {ingest_threads_end, WIRE_THREAD_END_LEAST, 1},
    [WIRE_FILE] = {ingest_code_file, WIRE_FILE_LEAST, 0},
    [WIRE_MAP] = {ingest_code_map, WIRE_MAP_LEAST, 0},
    [WIRE_STACK] = {ingest_stacks_receive, WIRE_STACK_LEAST, 2},
    [WIRE_SLICE] = {ingest_slices_receive, WIRE_SLICE_LEAST, 2},
    [WIRE_ASLEEP] = {ingest_slices_asleep, WIRE_SLICE_LEAST, 2},
    [WIRE_RUN] = {ingest_slices_run, WIRE_RUN_LEAST, 2},
    [WIRE_USAGE] = {ingest_processes_usage, WIRE_USAGE_LEAST, 1},
    [WIRE_QUALITY] = {receive_quality, WIRE_QUALITY_LEAST, 1},
    [WIRE_JIT] = {ingest_code_jit, WIRE_JIT_LEAST, 1},
    [WIRE_NOTE] = {receive_note, WIRE_NOTE_LEAST, 2},
    [WIRE_BYE] = {receive_bye, WIRE_BYE_LEAST, 1},
};

static const char *handle_sampler_record(struct ingest_stream *stream, struct wire_header header,
                                         const uint8_t *bytes)
{
    if (header.type >= COUNT_OF(kinds) || !kinds[header.type].handle)
        return NULL;
    const struct kind *kind = &kinds[header.type];
    size_t fixed = header.tail_offset ? header.tail_offset : header.size;
    if (fixed < kind->least_size || fixed > header.size)
        return "is shorter than its type needs";

    struct ingest_record record = {.fixed = {.at = bytes, .end = bytes + fixed},
                                   .tail = bytes + fixed,
                                   .tail_size = header.size - fixed};
    memset(&record, 0, offsetof(struct ingest_record, fixed));
    memcpy(&record, bytes, MIN(fixed, offsetof(struct ingest_record, fixed)));
    if ((kind->times > 0 && record.note.time_ns > TIME_MAX) ||
        (kind->times > 1 && record.note.duration_ns > TIME_MAX))
        return "has a time out of range";
    if (kind->times && record.note.time_ns > stream->time_ns)
        stream->time_ns = record.note.time_ns;
    return kind->handle(stream, &record);
}

/* A process that samples itself goes by its own pid, which a namespace may make another. */
static uint32_t traced_pid(const struct ingest_stream *stream)
{
    vec_each (sampler, &stream->ingest->samplers)
        if ((*sampler)->peer_pid == stream->peer_pid)
            return stream->hello.pid;
    return stream->peer_pid ? (uint32_t)stream->peer_pid : stream->hello.pid;
}

static int handle_record(struct ingest_stream *stream, struct wire_header header,
                         const uint8_t *bytes, struct error *error)
{
    if (stream->hello.role == WIRE_ROLE_SAMPLER) {
        const char *fault = handle_sampler_record(stream, header, bytes);
        return fault ? error_set(error, -EPROTO, "a record of type %u %s", header.type, fault) : 0;
    }
    struct wire_header *aligned = memory_copy(bytes, header.size);
    int status = rings_accept(stream->ingest->rings, traced_pid(stream), aligned,
                              ingest_stream_next_fd(stream), error);
    free(aligned);
    return status;
}

/* Handles every whole record, and says in *used how many bytes those were. */
static int handle_records(struct ingest_stream *stream, const uint8_t *bytes, size_t size,
                          size_t *used, struct error *error)
{
    struct wire_header header;
    for (*used = 0; size - *used >= sizeof header; *used += header.size) {
        memcpy(&header, bytes + *used, sizeof header);
        if (header.size < sizeof header || header.size > WIRE_RECORD_MAX ||
            header.size % WIRE_ALIGN)
            return error_set(error, -EMSGSIZE,
                             "a record claims %u bytes, and must be a multiple of %d up to %d",
                             header.size, WIRE_ALIGN, WIRE_RECORD_MAX);
        if (header.size > size - *used)
            break;
        int status = handle_record(stream, header, bytes + *used, error);
        if (status < 0)
            return status;
    }
    return 0;
}

int ingest_stream_feed(struct ingest_stream *stream, const void *bytes, size_t size,
                       struct error *error)
{
    struct ingest *ingest = stream->ingest;
    struct bytes *partial = &stream->partial;
    uint64_t cpu_before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    size_t used;
    int status;

    if (stream->fds.count > WAITING_FDS_MAX)
        return error_set(error, -EMFILE, "it passed over %d descriptors that no record used",
                         WAITING_FDS_MAX);
    if (partial->count) {
        bytes_append(partial, bytes, size);
        status = handle_records(stream, partial->items, partial->count, &used, error);
        bytes_consume(partial, used);
    } else {
        status = handle_records(stream, bytes, size, &used, error);
        if (status == 0 && used < size)
            bytes_append(partial, (const uint8_t *)bytes + used, size - used);
    }
    if (stream->hello.role == WIRE_ROLE_SAMPLER && stream->time_ns > ingest->time_ns) {
        ingest->time_ns = stream->time_ns;
        store_advance(ingest->writer, ingest->time_ns);
    }
    ingest->own_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    return status;
}

bool ingest_stream_advice(struct ingest_stream *stream, struct wire_advice *advice)
{
    bool is_new = stream->has_advice;
    *advice = stream->advice;
    advice->header = (struct wire_header){.size = sizeof *advice, .type = WIRE_ADVICE};
    stream->has_advice = false;
    return is_new;
}

bool ingest_stream_end(struct ingest_stream *stream)
{
    struct ingest *ingest = stream->ingest;
    bool expected = stream->said_bye || stream->hello.role != WIRE_ROLE_SAMPLER;

    ingest_processes_abandon(stream);
    vec_each (sampler, &ingest->samplers)
        if (*sampler == stream)
            *sampler = ingest->samplers.items[--ingest->samplers.count];
    vec_each (fd, &stream->fds)
        close(*fd);
    map_each (file, &stream->files)
        binary_release(file->pointer);
    map_free(&stream->files);
    vec_free(&stream->fds);
    vec_free(&stream->partial);
    free(stream->mirror);
    free(stream);
    return expected;
}
