/* One recording's job: moves its clients' bytes through ingest into the log. */
#include "daemon/serve/pump.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "daemon/ingest/ingest.h"
#include "daemon/serve/ledger.h"
#include "daemon/store/catalog.h"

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

static void on_trigger(void *context, uint64_t time_ns, uint64_t duration_ns, const char *reason)
{
    struct pump *pump = context;
    uint64_t margin_ns = pump->server->options.pin_margin_ns;
    struct store_trigger trigger = {.time_ns = time_ns,
                                    .duration_ns = duration_ns,
                                    .from_ns = time_ns > margin_ns ? time_ns - margin_ns : 0,
                                    .to_ns = time_ns + duration_ns + margin_ns};

    snprintf(trigger.reason, sizeof trigger.reason, "%s", reason);
    ledger_add_trigger(&pump->news, &trigger);
    pump->urgent = true;
}

static int open_log(struct pump *pump, const struct wire_hello *hello, struct error *error)
{
    struct server *server = pump->server;
    const char *data = server->options.data_folder;
    char *folder = store_recording_folder_new(data, hello->recording);
    int lock = ledger_lock(data);

    int status = ledger_enter(data, hello, error);
    if (status == 0 && (status = store_writer_open(folder, &pump->writer)) < 0)
        error_format(error, "cannot write in %s: %s", folder, strerror(-status));
    if (status == 0)
        server->open_writers++;
    ledger_unlock(lock);
    free(folder);
    return status;
}

static bool start(struct pump *pump)
{
    const struct serve_options *options = &pump->server->options;
    struct pump_tally *tally = &pump->tally;
    struct error error;

    if (open_log(pump, &pump->peers.items[0]->hello, &error) < 0) {
        /* Its client tries again and again, and once is enough to say so. */
        if (!tally->paused)
            server_say(pump->server, "cannot store recording %s: %s", tally->id, error.text);
        snprintf(tally->trouble, sizeof tally->trouble, "%.255s", error.text);
        tally->paused = true;
        return false;
    }
    store_writer_limit_segments(pump->writer, options->limits.retain_ns / SEGMENTS_RETAINED,
                                options->limits.max_disk_bytes / SEGMENTS_UNDER_CAP);
    memcpy(pump->earlier_figures, tally->figures, sizeof tally->figures);
    memcpy(pump->news.id, tally->id, sizeof tally->id);
    pump->ingest = ingest_new(pump->writer, pump->server->shelf,
                              &(struct ingest_options){.zone_trigger_ns = options->zone_trigger_ns,
                                                       .lock_trigger_ns = options->lock_trigger_ns,
                                                       .on_trigger = on_trigger,
                                                       .context = pump});
    pump->poll_due_ns = UINT64_MAX;
    pump->saved_ns = clock_ns(CLOCK_MONOTONIC);
    return true;
}

static void end_peer(struct pump *pump, struct peer *peer, const struct error *error)
{
    if (error)
        server_say(pump->server, "dropped a connection from pid %d to recording %s: %s", peer->pid,
                   pump->tally.id, error->text);
    if (!ingest_stream_end(peer->stream))
        pump->linger_until_ns = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;
    pump->samplers -= peer->hello.role == WIRE_ROLE_SAMPLER;
    pump->unsealed = peer->ended = true;
}

static void feed(struct pump *pump, struct peer *peer, const void *bytes, size_t size)
{
    struct error error;

    vec_each (fd, &peer->descriptors)
        ingest_stream_take_fd(peer->stream, *fd);
    peer->descriptors.count = 0;
    pump->unsealed = true;
    if (peer->hello.role == WIRE_ROLE_TRACE)
        pump->poll_due_ns = 0;
    if (size && ingest_stream_feed(peer->stream, bytes, size, &error) < 0)
        end_peer(pump, peer, &error);
}

static void begin_peer(struct pump *pump, struct peer *peer)
{
    if (peer->hello.role == WIRE_ROLE_SAMPLER) {
        pump->samplers++;
        if (peer->hello.flags & WIRE_HELLO_KEEP)
            pump->urgent = pump->news.keep = true;
    }
    peer->stream = ingest_stream_new(pump->ingest, &peer->hello, peer->pid);
    feed(pump, peer, peer->early.items, peer->early.count);
    vec_free(&peer->early);
}

/* One read. Returns its size. */
static size_t read_peer(struct pump *pump, struct peer *peer)
{
    _Alignas(WIRE_ALIGN) char buffer[64 << 10];
    struct wire_advice advice;
    struct error error;

    ssize_t size = peer_receive(peer, buffer, sizeof buffer, &error);
    if (size > 0)
        feed(pump, peer, buffer, (size_t)size);
    else if (size != -EAGAIN)
        end_peer(pump, peer, size < 0 ? &error : NULL);
    if (!peer->ended && ingest_stream_advice(peer->stream, &advice))
        peer_send(peer, &advice, sizeof advice);
    return size > 0 ? (size_t)size : 0;
}

/* In rounds of one read each, so that a flood from one process cannot starve the others. */
static void read_peers(struct pump *pump)
{
    uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + TURN_NS;

    vec_each (peer, &pump->peers) {
        if (!(*peer)->stream)
            begin_peer(pump, *peer);
        (*peer)->turn_bytes = 0;
        (*peer)->drained = false;
    }
    do {
        pump->behind = false;
        vec_each (each, &pump->peers) {
            struct peer *peer = *each;
            size_t size = peer->ended || peer->drained ? 0 : read_peer(pump, peer);
            peer->drained = !size;
            peer->turn_bytes += size;
            pump->behind |= size > 0;
            pump->total_bytes += size;
            if (peer->turn_bytes > pump->most_bytes)
                pump->most_bytes = peer->turn_bytes;
        }
    } while (pump->behind && ((pump->flush && pump->most_bytes < SOCKET_BYTES_MAX) ||
                              clock_ns(CLOCK_MONOTONIC) < until_ns));
}

static void poll_rings(struct pump *pump, uint64_t now_ns)
{
    int delay_ms = ingest_poll(pump->ingest);
    pump->poll_due_ns = delay_ms < 0 ? UINT64_MAX : now_ns + (uint64_t)delay_ms * CLOCK_MS;
    pump->unsealed = true;
}

static void count(struct pump *pump)
{
    const uint64_t *figures = ingest_figures(pump->ingest);
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        pump->tally.figures[i] = pump->earlier_figures[i] + figures[i];
    pump->news.samples = figures[STORE_QUALITY_SAMPLES] - pump->saved_samples;
    pump->news.lost = figures[STORE_QUALITY_SAMPLES_LOST] - pump->saved_lost;
}

static void note_disk(struct pump *pump, int status)
{
    struct pump_tally *tally = &pump->tally;

    if (status < 0)
        snprintf(tally->trouble, sizeof tally->trouble,
                 "cannot write to %.150s: %s; free some space, or lower --max-disk",
                 pump->server->options.data_folder, strerror(-status));
    if (status < 0 && !tally->paused)
        server_say(pump->server, "recording %s is paused: %s", tally->id, tally->trouble);
    if (status == 0 && tally->paused)
        server_say(pump->server, "recording %s goes on: the disk takes it again", tally->id);
    tally->paused = status < 0;
}

/* What the disk refuses stays in `news` for the next time. */
static void save_news(struct pump *pump, uint64_t now_ns)
{
    struct store_meta *news = &pump->news;
    struct error error;

    pump->saved_ns = now_ns;
    pump->urgent = false;
    int dropped = ledger_add_news(pump->server->options.data_folder, news, &error);
    if (dropped < 0)
        return;
    if (dropped)
        server_say(pump->server, "recording %s has more than %d triggers: the oldest are unpinned",
                   news->id, LEDGER_TRIGGERS_MAX);
    pump->saved_samples += news->samples;
    pump->saved_lost += news->lost;
    news->samples = news->lost = news->triggers.count = 0;
}

static void seal(struct pump *pump, uint64_t now_ns)
{
    ingest_flush(pump->ingest);
    note_disk(pump, store_seal(pump->writer));
    count(pump);
    pump->sealed_ns = now_ns;
    pump->unsealed = false;
    if (pump->urgent || now_ns - pump->saved_ns >= SAVE_NS)
        save_news(pump, now_ns);
}

static void finish(struct pump *pump)
{
    vec_each (peer, &pump->peers)
        if (!(*peer)->ended)
            end_peer(pump, *peer, NULL);
    ingest_poll(pump->ingest);
    ingest_flush(pump->ingest);
    count(pump);
    ingest_free(pump->ingest);
    note_disk(pump, store_seal(pump->writer));
    save_news(pump, 0);
    store_meta_free(&pump->news);

    int lock = ledger_lock(pump->server->options.data_folder);
    store_writer_close(pump->writer);
    pump->server->open_writers--;
    ledger_unlock(lock);
    pump->tally.live = false;
}

void pump_run(struct pump *pump)
{
    pump->most_bytes = pump->total_bytes = 0;
    if (!pump->ingest && !start(pump)) {
        vec_each (peer, &pump->peers)
            (*peer)->ended = true;
        pump->tally.live = false;
        return;
    }
    read_peers(pump);
    if (pump->last) {
        finish(pump);
        return;
    }
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= pump->poll_due_ns || (pump->flush && pump->poll_due_ns != UINT64_MAX))
        poll_rings(pump, now_ns);
    if (pump->unsealed && (pump->flush || now_ns - pump->sealed_ns >= SEAL_NS))
        seal(pump, now_ns);
    else
        count(pump);
}

uint64_t pump_due_ns(const struct pump *pump)
{
    uint64_t due_ns = pump->behind ? 0 : pump->poll_due_ns;
    if (pump->unsealed && pump->sealed_ns + SEAL_NS < due_ns)
        due_ns = pump->sealed_ns + SEAL_NS;
    if (!pump->samplers && pump->linger_until_ns < due_ns)
        due_ns = pump->linger_until_ns;
    return due_ns;
}
