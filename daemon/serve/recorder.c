/* One recording's job: moves its clients' bytes through ingest into the log. */
#include "daemon/serve/recorder.h"

#include <errno.h>
#include <sys/param.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/ingest/ingest.h"
#include "daemon/serve/name_keeper.h"
#include "daemon/store/update.h"

#define TURN_NS (4 * CLOCK_MS)
#define SOCKET_BYTES_MAX (1 << 20) /* more than a socket holds by default */
#define SEAL_NS (200 * CLOCK_MS)
#define SAVE_NS (10 * CLOCK_SECOND)
#define LINGER_NS CLOCK_SECOND

/* Retention deletes whole segments, so its limits must hold at least so many. */
enum {
    SEGMENTS_RETAINED = 4,
    SEGMENTS_UNDER_CAP = 32,
};

enum {
    LOSSES_MAX = 8 /* so that meta.json stays within the disk block that it has */
};

static void on_trigger(void *context, uint64_t time_ns, uint64_t duration_ns, const char *reason)
{
    struct recorder *recorder = context;
    uint64_t margin_ns = recorder->server->options.pin_margin_ns;
    struct store_trigger trigger = {.time_ns = time_ns,
                                    .duration_ns = duration_ns,
                                    .from_ns = time_ns > margin_ns ? time_ns - margin_ns : 0,
                                    .to_ns = time_ns + duration_ns + margin_ns};

    snprintf(trigger.reason, sizeof trigger.reason, "%s", reason);
    recorder->dropped_triggers |= store_meta_add_trigger(&recorder->meta, &trigger);
    recorder->urgent = true;
}

/* What a flight recorder uses is copied: it would else hold debug info in memory for good. */
static bool on_binary(void *context, struct binary *binary)
{
    struct recorder *recorder = context;
    const struct server *server = recorder->server;

    if (!recorder->meta.keep)
        return false;
    if (!recorder->names)
        recorder->names =
            name_keeper_new(server->cache, server->options.data_folder, recorder->meta.id);
    return name_keeper_admit(recorder->names, binary);
}

static void on_address(void *recorder, struct binary *binary, uint64_t address)
{
    name_keeper_add(((struct recorder *)recorder)->names, binary, address);
}

static int open_log(struct recorder *recorder, const struct wire_hello *hello, struct error *error)
{
    struct server *server = recorder->server;
    const char *data = server->options.data_folder;
    struct store_meta *meta = &recorder->meta;

    *meta = (struct store_meta){.pid = hello->pid,
                                .start_ns = hello->time_ns,
                                .start_wall_ns = hello->wall_ns,
                                .end_ns = hello->time_ns,
                                .interval_ns = hello->interval_ns,
                                .cpu_time = hello->flags & WIRE_HELLO_CPU_TIME,
                                .keep = hello->flags & WIRE_HELLO_KEEP};
    memcpy(meta->id, hello->recording, sizeof meta->id);
    memcpy(meta->name, hello->name, sizeof meta->name);
    int lock = store_lock(data);
    int status = store_begin(data, meta, &recorder->writer, error);
    if (status == 0)
        server->open_writers++;
    store_unlock(lock);
    return status;
}

static bool start(struct recorder *recorder)
{
    const struct serve_options *options = &recorder->server->options;
    struct recorder_state *state = &recorder->state;
    struct error error;

    if (open_log(recorder, &recorder->peers.items[0]->hello, &error) < 0) {
        /* Its client tries again and again, and once is enough to say so. */
        if (!state->paused)
            server_say(recorder->server, "cannot store recording %s: %s", state->id, error.text);
        snprintf(state->trouble, sizeof state->trouble, "%.255s", error.text);
        state->paused = true;
        return false;
    }
    store_writer_limit_segments(recorder->writer, options->limits.retain_ns / SEGMENTS_RETAINED,
                                options->limits.max_disk_bytes / SEGMENTS_UNDER_CAP);
    memcpy(recorder->earlier_figures, state->figures, sizeof state->figures);
    recorder->earlier_samples = recorder->meta.samples;
    recorder->earlier_lost = recorder->meta.lost;
    recorder->ingest =
        ingest_new(recorder->writer, recorder->server->cache,
                   &(struct ingest_options){.zone_trigger_ns = options->zone_trigger_ns,
                                            .lock_trigger_ns = options->lock_trigger_ns,
                                            .memory_trigger_bytes = options->memory_trigger_bytes,
                                            .on_trigger = on_trigger,
                                            .on_binary = on_binary,
                                            .on_address = on_address,
                                            .context = recorder});
    recorder->poll_due_ns = UINT64_MAX;
    recorder->saved_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

static void end_peer(struct recorder *recorder, struct peer *peer, const struct error *error)
{
    if (error)
        server_say(recorder->server, "dropped a connection from pid %d to recording %s: %s",
                   peer->pid, recorder->state.id, error->text);
    if (!ingest_stream_end(peer->stream))
        recorder->linger_until_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;
    recorder->samplers -= peer->hello.role == WIRE_ROLE_SAMPLER;
    recorder->unsealed = peer->ended = true;
}

static void feed(struct recorder *recorder, struct peer *peer, const void *bytes, size_t size)
{
    struct error error;

    vec_each (fd, &peer->descriptors)
        ingest_stream_take_fd(peer->stream, *fd);
    peer->descriptors.count = 0;
    recorder->unsealed = true;
    if (peer->hello.role == WIRE_ROLE_TRACE)
        recorder->poll_due_ns = 0;
    if (size && ingest_stream_feed(peer->stream, bytes, size, &error) < 0)
        end_peer(recorder, peer, &error);
}

static void begin_peer(struct recorder *recorder, struct peer *peer)
{
    if (peer->hello.role == WIRE_ROLE_SAMPLER) {
        recorder->samplers++;
        if (peer->hello.flags & WIRE_HELLO_KEEP)
            recorder->urgent = recorder->meta.keep = true;
    }
    peer->stream = ingest_stream_new(recorder->ingest, &peer->hello, peer->pid);
    feed(recorder, peer, peer->early.items, peer->early.count);
    vec_free(&peer->early);
}

/* One read. Returns its size. */
static size_t read_peer(struct recorder *recorder, struct peer *peer)
{
    _Alignas(WIRE_ALIGN) char buffer[64 << 10];
    struct wire_advice advice;
    struct error error;

    ssize_t size = peer_receive(peer, buffer, sizeof buffer, &error);
    if (size > 0)
        feed(recorder, peer, buffer, (size_t)size);
    else if (size != -EAGAIN)
        end_peer(recorder, peer, size < 0 ? &error : NULL);
    if (!peer->ended && ingest_stream_advice(peer->stream, &advice))
        peer_send(peer, &advice, sizeof advice);
    return size > 0 ? (size_t)size : 0;
}

/* In rounds of one read each, so that a flood from one process cannot starve the others. */
static void read_peers(struct recorder *recorder)
{
    uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + TURN_NS;

    vec_each (peer, &recorder->peers) {
        if (!(*peer)->stream)
            begin_peer(recorder, *peer);
        (*peer)->turn_bytes = 0;
        (*peer)->drained = false;
    }
    do {
        recorder->behind = false;
        vec_each (each, &recorder->peers) {
            struct peer *peer = *each;
            size_t size = peer->ended || peer->drained ? 0 : read_peer(recorder, peer);
            peer->drained = !size;
            peer->turn_bytes += size;
            recorder->behind |= size > 0;
            recorder->total_bytes += size;
            if (peer->turn_bytes > recorder->most_bytes)
                recorder->most_bytes = peer->turn_bytes;
        }
    } while (recorder->behind && ((recorder->flush && recorder->most_bytes < SOCKET_BYTES_MAX) ||
                                  clock_ns(CLOCK_MONOTONIC) < until_ns));
}

static void poll_rings(struct recorder *recorder, uint64_t now_ns)
{
    int delay_ms = ingest_poll(recorder->ingest);
    recorder->poll_due_ns = delay_ms < 0 ? UINT64_MAX : now_ns + (uint64_t)delay_ms * CLOCK_MS;
    recorder->unsealed = true;
}

static void count(struct recorder *recorder)
{
    const uint64_t *figures = ingest_figures(recorder->ingest);
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        recorder->state.figures[i] = recorder->earlier_figures[i] + figures[i];
}

static struct store_loss *add_loss(struct store_meta *meta, uint64_t time_ns)
{
    struct store_losses *losses = &meta->losses;
    if (losses->count >= LOSSES_MAX)
        memmove(losses->items, losses->items + 1, --losses->count * sizeof *losses->items);
    return vec_push(losses, (struct store_loss){.from_ns = time_ns, .to_ns = time_ns});
}

static const char *cause_of(int refusal)
{
    return refusal == -ENOENT ? "its files were deleted" : strerror(-refusal);
}

/* The log tells of a refusal only once it is over, so the meta does meanwhile. */
static void note_written(struct recorder *recorder, const struct store_written *written)
{
    struct store_meta *meta = &recorder->meta;

    meta->samples = recorder->earlier_samples + written->samples;
    meta->lost = recorder->earlier_lost + written->lost;
    meta->end_ns = MAX(meta->end_ns, MAX(written->until_ns, written->refused_until_ns));
    if (written->refusal && !recorder->refusal)
        add_loss(meta, written->until_ns);
    if (written->refusal || recorder->refusal) {
        struct store_loss *loss = vec_last(&meta->losses);
        loss->to_ns = MAX(loss->from_ns, written->refused_until_ns);
        loss->samples = written->refused_samples;
        snprintf(loss->text, sizeof loss->text, "nothing could be stored for %s: %s",
                 units_duration_text(loss->to_ns - loss->from_ns).text,
                 cause_of(written->refusal ?: recorder->refusal));
    }
    recorder->urgent |= written->refusal != recorder->refusal;
    recorder->refusal = written->refusal;
}

static void tell_of_disk(struct recorder *recorder)
{
    struct recorder_state *state = &recorder->state;
    int refusal = recorder->refusal;

    if (refusal)
        snprintf(state->trouble, sizeof state->trouble, "cannot write to %.150s: %s%s",
                 recorder->server->options.data_folder, cause_of(refusal),
                 refusal == -ENOENT ? "" : "; free some space, or lower --max-disk");
    if (refusal && !state->paused)
        server_say(recorder->server, "recording %s is paused: %s", state->id, state->trouble);
    if (!refusal && state->paused)
        server_say(recorder->server, "recording %s goes on: the disk takes it again", state->id);
    state->paused = refusal;
}

/* Makes the folder again if it was deleted. */
static void save_meta(struct recorder *recorder, uint64_t now_ns)
{
    struct server *server = recorder->server;
    struct error error;

    recorder->saved_ns = now_ns;
    recorder->urgent = false;
    if (store_update(server->options.data_folder, &recorder->meta, &error) > 0)
        binary_cache_want_deleted(server->cache);
    if (recorder->dropped_triggers)
        server_say(server, "recording %s has more than %d triggers: the oldest are unpinned",
                   recorder->meta.id, STORE_TRIGGERS_MAX);
    recorder->dropped_triggers = false;
}

/* A deleted folder is made again one seal later, when whoever deleted it is done. */
static void write_block(struct recorder *recorder, uint64_t now_ns)
{
    if (recorder->refusal == -ENOENT)
        save_meta(recorder, now_ns);
    store_seal(recorder->writer);
    struct store_written written = store_writer_written(recorder->writer);
    note_written(recorder, &written);
    tell_of_disk(recorder);
}

static void seal(struct recorder *recorder, uint64_t now_ns)
{
    ingest_flush(recorder->ingest);
    write_block(recorder, now_ns);
    count(recorder);
    recorder->sealed_ns = now_ns;
    recorder->unsealed = recorder->refusal == -ENOENT;
    if (!recorder->unsealed && (recorder->urgent || now_ns - recorder->saved_ns >= SAVE_NS))
        save_meta(recorder, now_ns);
}

static void keep_binaries(struct recorder *recorder)
{
    int status = binary_cache_keep_wanted(recorder->server->cache);
    if (status < 0)
        snprintf(add_loss(&recorder->meta, recorder->meta.start_ns)->text, STORE_REASON_SIZE,
                 "a binary could not be kept, so some functions may have no names: %s",
                 strerror(-status));
}

static void finish(struct recorder *recorder)
{
    vec_each (peer, &recorder->peers)
        if (!(*peer)->ended)
            end_peer(recorder, *peer, NULL);
    ingest_poll(recorder->ingest);
    ingest_flush(recorder->ingest);
    count(recorder);
    ingest_free(recorder->ingest);
    write_block(recorder, 0);
    if (recorder->refusal == -ENOENT)
        write_block(recorder, 0);
    name_keeper_free(recorder->names);
    if (recorder->keeps_binaries)
        keep_binaries(recorder);
    recorder->meta.unfinished = false;
    save_meta(recorder, 0);
    store_meta_free(&recorder->meta);

    int lock = store_lock(recorder->server->options.data_folder);
    store_writer_close(recorder->writer);
    recorder->server->open_writers--;
    store_unlock(lock);
    recorder->state.live = false;
}

void recorder_run(struct recorder *recorder)
{
    recorder->most_bytes = recorder->total_bytes = 0;
    if (!recorder->ingest && !start(recorder)) {
        vec_each (peer, &recorder->peers)
            (*peer)->ended = true;
        recorder->state.live = false;
        return;
    }
    read_peers(recorder);
    if (recorder->last) {
        finish(recorder);
        return;
    }
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= recorder->poll_due_ns || (recorder->flush && recorder->poll_due_ns != UINT64_MAX))
        poll_rings(recorder, now_ns);
    if (recorder->unsealed && (recorder->flush || now_ns - recorder->sealed_ns >= SEAL_NS))
        seal(recorder, now_ns);
    else
        count(recorder);
}

uint64_t recorder_due_ns(const struct recorder *recorder)
{
    uint64_t due_ns = recorder->behind ? 0 : recorder->poll_due_ns;
    if (recorder->unsealed && recorder->sealed_ns + SEAL_NS < due_ns)
        due_ns = recorder->sealed_ns + SEAL_NS;
    if (!recorder->samplers && recorder->linger_until_ns < due_ns)
        due_ns = recorder->linger_until_ns;
    return due_ns;
}
