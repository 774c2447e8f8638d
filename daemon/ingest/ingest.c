/* Cuts each connection's bytes into records, and hands those to its sampler or to the rings. */
#include "daemon/ingest/ingest.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/ingest/heap/heaps.h"
#include "daemon/ingest/rings.h"
#include "daemon/ingest/sampler.h"
#include "schema/heap.h"

enum {
    WAITING_FDS_MAX = 1024
};

struct ingest {
    struct ingest_target target;
    struct rings *rings;
    struct heaps heaps;
    VEC(const struct ingest_client *) samplers;
    uint64_t time_ns; /* how far the samplers have got */
};

struct ingest_stream {
    struct ingest *ingest;
    struct ingest_sampler sampler; /* a trace connection uses only its client */
    struct bytes partial;          /* the start of a record */
    VEC(int) fds;
};

static void on_program_end(void *context, uint32_t pid, uint64_t time_ns)
{
    struct ingest *ingest = context;
    if (ingest->rings)
        rings_process_ended(ingest->rings, pid, time_ns);
    heaps_process_ended(&ingest->heaps, pid, time_ns);
}

static void on_crash(void *context, uint32_t pid, uint64_t time_ns, const char *reason)
{
    struct ingest *ingest = context;
    ingest_trigger(&ingest->target, pid, pid, time_ns, 0, reason);
}

struct ingest *ingest_new(struct store_writer *writer, struct binary_cache *cache,
                          const struct ingest_options *options)
{
    struct ingest *ingest = memory_new(sizeof *ingest);
    struct ingest_target *target = &ingest->target;

    target->writer = writer;
    if (options)
        target->options = *options;
    ingest_origins_begin(&target->origins, writer, cache, &target->options);
    ingest_stacks_begin(&target->stacks, &target->origins);
    target->threads = (struct ingest_threads){.origins = &target->origins};
    target->processes = (struct ingest_processes){.writer = writer,
                                                  .threads = &target->threads,
                                                  .on_program_end = on_program_end,
                                                  .on_crash = on_crash,
                                                  .context = ingest};
    ingest->rings = rings_new(target);
    ingest->heaps.target = target;
    return ingest;
}

void ingest_free(struct ingest *ingest)
{
    if (!ingest)
        return;
    struct ingest_target *target = &ingest->target;

    rings_poll(ingest->rings);
    heaps_end(&ingest->heaps, ingest->time_ns);
    ingest_processes_expire(&target->processes, UINT64_MAX);
    rings_free(ingest->rings);
    /* The last drain may have spoken of processes again. */
    ingest->rings = NULL;
    ingest_processes_expire(&target->processes, UINT64_MAX);
    ingest_figures_store(&target->figures, target->writer, ingest->time_ns);
    ingest_stack_free(&target->unwound);
    variables_free(&target->variables);
    ingest_stacks_end(&target->stacks);
    ingest_origins_end(&target->origins);
    map_free(&target->processes.by_pid);
    map_free(&target->threads.by_tid);
    vec_free(&ingest->samplers);
    free(ingest);
}

int ingest_poll(struct ingest *ingest)
{
    int rings_ms = rings_poll(ingest->rings), heaps_ms = heaps_poll(&ingest->heaps);
    return rings_ms < 0 || heaps_ms < 0 ? MAX(rings_ms, heaps_ms) : MIN(rings_ms, heaps_ms);
}

void ingest_flush(struct ingest *ingest)
{
    struct ingest_target *target = &ingest->target;

    ingest_origins_want_again(&target->origins);
    ingest_processes_expire(&target->processes, clock_ns(CLOCK_MONOTONIC));
    ingest_figures_store(&target->figures, target->writer, ingest->time_ns);
}

const uint64_t *ingest_figures(const struct ingest *ingest)
{
    return ingest->target.figures.totals;
}

static bool is_sampler(const struct ingest_stream *stream)
{
    return stream->sampler.client.hello.role == WIRE_ROLE_SAMPLER;
}

struct ingest_stream *ingest_stream_new(struct ingest *ingest, const struct wire_hello *hello,
                                        int peer_pid)
{
    struct ingest_stream *stream = memory_new(sizeof *stream);

    stream->ingest = ingest;
    stream->sampler.target = &ingest->target;
    stream->sampler.client =
        (struct ingest_client){.hello = *hello, .peer_pid = peer_pid, .time_ns = hello->time_ns};
    if (is_sampler(stream)) {
        outer_ids_begin(&stream->sampler.ids, &stream->sampler.client.hello, peer_pid);
        vec_push(&ingest->samplers, &stream->sampler.client);
    }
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

/* The oldest descriptor that no record has used, or -1. */
static int next_fd(struct ingest_stream *stream)
{
    if (!stream->fds.count)
        return -1;
    int fd = stream->fds.items[0];
    memmove(stream->fds.items, stream->fds.items + 1, --stream->fds.count * sizeof fd);
    return fd;
}

/* A process that samples itself goes by its own pid, unless it says that this is an inner one. */
static uint32_t traced_pid(const struct ingest_stream *stream)
{
    const struct ingest_client *client = &stream->sampler.client;

    vec_each (sampler, &stream->ingest->samplers)
        if ((*sampler)->peer_pid == client->peer_pid &&
            !((*sampler)->hello.flags & WIRE_HELLO_INNER_IDS))
            return client->hello.pid;
    return client->peer_pid ? (uint32_t)client->peer_pid : client->hello.pid;
}

static int take_record(struct ingest_stream *stream, struct wire_header header,
                       const uint8_t *bytes, struct error *error)
{
    if (is_sampler(stream)) {
        const char *fault = ingest_sampler_take(&stream->sampler, header, bytes,
                                                header.type == WIRE_FILE ? next_fd(stream) : -1);
        return fault ? error_set(error, -EPROTO, "a record of type %u %s", header.type, fault) : 0;
    }
    if (header.type == HEAP_WIRE_RING)
        return heaps_accept(&stream->ingest->heaps, traced_pid(stream), next_fd(stream), error);
    struct wire_header *aligned = memory_copy(bytes, header.size);
    int status =
        rings_accept(stream->ingest->rings, traced_pid(stream), aligned, next_fd(stream), error);
    free(aligned);
    return status;
}

/* Takes every whole record, and says in *used how many bytes those were. */
static int take_records(struct ingest_stream *stream, const uint8_t *bytes, size_t size,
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
        int status = take_record(stream, header, bytes + *used, error);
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
        status = take_records(stream, partial->items, partial->count, &used, error);
        bytes_consume(partial, used);
    } else {
        status = take_records(stream, bytes, size, &used, error);
        if (status == 0 && used < size)
            bytes_append(partial, (const uint8_t *)bytes + used, size - used);
    }
    if (is_sampler(stream) && stream->sampler.client.time_ns > ingest->time_ns) {
        ingest->time_ns = stream->sampler.client.time_ns;
        store_advance(ingest->target.writer, ingest->time_ns);
    }
    ingest->target.figures.own_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    return status;
}

bool ingest_stream_advice(struct ingest_stream *stream, struct wire_advice *advice)
{
    return ingest_mirror_take_advice(&stream->sampler.mirror, advice);
}

bool ingest_stream_end(struct ingest_stream *stream)
{
    struct ingest *ingest = stream->ingest;
    bool expected = stream->sampler.client.said_bye || !is_sampler(stream);

    ingest_sampler_end(&stream->sampler);
    vec_each (sampler, &ingest->samplers)
        if (*sampler == &stream->sampler.client)
            *sampler = ingest->samplers.items[--ingest->samplers.count];
    vec_each (fd, &stream->fds)
        close(*fd);
    vec_free(&stream->fds);
    vec_free(&stream->partial);
    free(stream);
    return expected;
}
