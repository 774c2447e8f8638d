/* The live recordings: when each one's job runs, and when it ends. */
#include "daemon/serve/recordings.h"

#include <strings.h>
#include <sys/socket.h>

#include "daemon/base/clock.h"
#include "daemon/base/json.h"
#include "daemon/serve/maintenance.h"

enum {
    ENDED_REMEMBERED = 64,
    /* Between jobs a client's bytes gather in its socket, which holds about twice a batch. */
    BATCH_BYTES = 64 << 10,
    REST_MOST_MS = 100,
    REST_LEAST_MS = 4,
    /* At first a client's pace is unknown, and advice on its stacks should reach it soon. */
    YOUNG_MS = 1000,
    REST_MOST_YOUNG_MS = 20,
};

struct recording {
    struct recordings *all;
    struct recorder recorder;    /* the job's own while `busy` */
    struct recorder_state state; /* a copy, for the loop's thread */
    struct recorder_peers arrivals;
    bool busy, hurried, keep;
    uint64_t started_ms, previous_ms; /* of the last two jobs */
    uint64_t joined_ms;               /* when a peer last came */
    uint64_t job_round, settled_round;
    struct job job;
    uv_timer_t timer;
};

struct recordings {
    struct server *server;
    struct recordings_hooks hooks;
    VEC(struct recording *) live;
    struct recorder_state ended[ENDED_REMEMBERED];
    size_t ended_count;
    uint64_t round; /* of recordings_settle */
};

static void run_job(struct recording *recording, bool last);

struct recordings *recordings_new(struct server *server, struct recordings_hooks hooks)
{
    struct recordings *recordings = memory_new(sizeof *recordings);
    recordings->server = server;
    recordings->hooks = hooks;
    return recordings;
}

void recordings_free(struct recordings *recordings)
{
    vec_free(&recordings->live);
    free(recordings);
}

static struct recording *find(const struct recordings *recordings, const char *id)
{
    vec_each (recording, &recordings->live)
        if (strcmp((*recording)->state.id, id) == 0)
            return *recording;
    return NULL;
}

const struct recorder_state *recordings_state(const struct recordings *recordings, const char *id)
{
    const struct recording *live = find(recordings, id);
    if (live)
        return &live->state;
    for (size_t age = 1; age <= ENDED_REMEMBERED && age <= recordings->ended_count; age++) {
        size_t slot = (recordings->ended_count - age) % ENDED_REMEMBERED;
        if (strcmp(recordings->ended[slot].id, id) == 0)
            return &recordings->ended[slot];
    }
    return NULL;
}

static void wake(struct recording *recording)
{
    if (!recording->busy)
        run_job(recording, false);
}

static void on_timer(uv_timer_t *timer)
{
    wake(timer->data);
}

static void on_peer(struct peer *peer)
{
    struct recording *recording = peer->owner;
    if (recording->busy)
        peer_watch(peer, 0);
    wake(recording);
}

/*
 * A wake-up costs far more than the bytes of one send, so a steady client is read on a timer,
 * and only its leaving cuts the rest short. 0 means: as soon as there is something to read.
 */
static uint64_t rest_ms(const struct recording *recording)
{
    uint64_t most = recording->recorder.most_bytes;
    if (!most || most >= 2ull * BATCH_BYTES || recording->recorder.behind)
        return 0;
    uint64_t rest = (recording->started_ms - recording->previous_ms) * BATCH_BYTES / most;
    bool young = recording->started_ms < recording->joined_ms + YOUNG_MS;
    uint64_t longest = young ? REST_MOST_YOUNG_MS : REST_MOST_MS;
    return rest < REST_LEAST_MS ? 0 : rest < longest ? rest : longest;
}

static void wait_for_work(struct recording *recording)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), rest = rest_ms(recording);
    uint64_t due_ns = recorder_due_ns(&recording->recorder);

    if (rest && now_ns + rest * CLOCK_MS < due_ns)
        due_ns = now_ns + rest * CLOCK_MS;
    vec_each (peer, &recording->recorder.peers)
        peer_watch(*peer, rest ? UV_DISCONNECT : UV_READABLE);
    if (due_ns == UINT64_MAX)
        return;
    uint64_t delay_ms = due_ns > now_ns ? (due_ns - now_ns + CLOCK_MS - 1) / CLOCK_MS : 0;
    uv_timer_start(&recording->timer, on_timer, delay_ms, 0);
}

static void close_ended_peers(struct recorder_peers *peers)
{
    size_t left = 0;
    vec_each (peer, peers)
        if ((*peer)->ended)
            peer_close(*peer);
        else
            peers->items[left++] = *peer;
    peers->count = left;
}

/* Whoever came during the last job reopens the recording. */
static void retire(struct recording *recording)
{
    struct recordings *all = recording->all;

    for (size_t i = 0; i < all->live.count; i++)
        if (all->live.items[i] == recording)
            all->live.items[i] = all->live.items[--all->live.count];
    all->ended[all->ended_count++ % ENDED_REMEMBERED] = recording->state;
    all->hooks.on_progress(all->server);
    maintenance_request_retention(all->server->maintenance);
    vec_each (peer, &recording->arrivals)
        if (!recordings_join(all, *peer))
            peer_close(*peer);
    vec_free(&recording->arrivals);
    vec_free(&recording->recorder.peers);
    uv_close((uv_handle_t *)&recording->timer, server_free_handle_data);
}

static bool has_ended(const struct recording *recording)
{
    const struct recorder *recorder = &recording->recorder;
    bool lingers = !recording->hurried && clock_ns(CLOCK_MONOTONIC) < recorder->linger_until_ns;
    return !recorder->samplers && !recorder->behind && !lingers;
}

static void on_job_done(void *context)
{
    struct recording *recording = context;
    struct server *server = recording->all->server;

    recording->state = recording->recorder.state;
    close_ended_peers(&recording->recorder.peers);
    maintenance_note_work(server->maintenance, recording->recorder.total_bytes);
    if (!recording->state.live) {
        retire(recording);
        return;
    }
    bool ended = has_ended(recording);
    /* The zones of a short-lived process may not have been accepted yet. */
    if (ended)
        recording->all->hooks.before_end(server);
    recording->busy = false;
    bool last = ended && !recording->arrivals.count;
    if (!last)
        recording->settled_round = recording->job_round;
    if (last || recording->arrivals.count || recording->job_round < recording->all->round)
        run_job(recording, last);
    else
        wait_for_work(recording);
    recording->all->hooks.on_progress(server);
}

static void on_job(void *context)
{
    struct recording *recording = context;
    recorder_run(&recording->recorder);
}

static void run_job(struct recording *recording, bool last)
{
    struct server *server = recording->all->server;

    vec_each (peer, &recording->arrivals)
        vec_push(&recording->recorder.peers, *peer);
    recording->arrivals.count = 0;
    recording->recorder.last = last;
    recording->recorder.flush = recording->job_round < recording->all->round;
    recording->job_round = recording->all->round;
    recording->busy = true;
    recording->previous_ms = recording->started_ms;
    recording->started_ms = uv_now(&server->loop);
    uv_timer_stop(&recording->timer);
    /* What was made on purpose is whole, binaries included, once it is seen to have ended. */
    recording->recorder.keeps_binaries = last && recording->keep;
    job_queue_submit(recording->recorder.keeps_binaries ? &server->maintenance_jobs
                                                        : &server->ingest_jobs,
                     &recording->job);
}

static struct recording *create(struct recordings *all, const char *id)
{
    struct recording *recording = memory_new(sizeof *recording);
    const struct recorder_state *before = recordings_state(all, id);

    if (before)
        recording->state = *before;
    memcpy(recording->state.id, id, WIRE_ID_SIZE);
    recording->state.live = true;
    recording->recorder = (struct recorder){.server = all->server, .state = recording->state};
    recording->all = all;
    uv_timer_init(&all->server->loop, &recording->timer);
    recording->timer.data = recording;
    recording->job = (struct job){.work = on_job, .done = on_job_done, .context = recording};
    vec_push(&all->live, recording);
    return recording;
}

bool recordings_join(struct recordings *recordings, struct peer *peer)
{
    struct recording *recording = find(recordings, peer->hello.recording);
    bool is_sampler = peer->hello.role == WIRE_ROLE_SAMPLER;

    if (!recording && !is_sampler)
        return false;
    if (!recording)
        recording = create(recordings, peer->hello.recording);
    recording->keep |= is_sampler && peer->hello.flags & WIRE_HELLO_KEEP;
    recording->hurried |= recordings->server->stopping;
    recording->joined_ms = uv_now(&recordings->server->loop);
    peer->owner = recording;
    peer->on_ready = on_peer;
    vec_push(&recording->arrivals, peer);
    wake(recording);
    return true;
}

/* What is in a socket that is shut for reading can still be read, and then it ends. */
static void shut_peers(const struct recorder_peers *peers)
{
    vec_each (peer, peers)
        shutdown((*peer)->fd, SHUT_RD);
}

void recordings_stop(struct recordings *recordings)
{
    vec_each (each, &recordings->live) {
        struct recording *recording = *each;
        shut_peers(&recording->recorder.peers);
        shut_peers(&recording->arrivals);
        recording->hurried = true;
        wake(recording);
    }
}

void recordings_hurry(struct recordings *recordings, const char *id)
{
    struct recording *recording = find(recordings, id);
    if (!recording)
        return;
    recording->hurried = true;
    wake(recording);
}

uint64_t recordings_settle(struct recordings *recordings)
{
    recordings->round++;
    vec_each (recording, &recordings->live)
        wake(*recording);
    return recordings->round;
}

bool recordings_have_settled(const struct recordings *recordings, uint64_t round)
{
    vec_each (recording, &recordings->live)
        if ((*recording)->settled_round < round)
            return false;
    return true;
}

bool recordings_has_live(const struct recordings *recordings, const char *prefix)
{
    vec_each (recording, &recordings->live)
        if (strncasecmp((*recording)->state.id, prefix, strlen(prefix)) == 0)
            return true;
    return false;
}

size_t recordings_count_kept(const struct recordings *recordings)
{
    size_t count = 0;
    vec_each (recording, &recordings->live)
        count += (*recording)->keep;
    return count;
}

json_t *recordings_troubles_new(const struct recordings *recordings)
{
    json_t *troubles = json_object();
    vec_each (recording, &recordings->live) {
        const struct recorder_state *state = &(*recording)->state;
        if (state->paused)
            json_object_set_new(troubles, state->id, json_text_new(state->trouble));
    }
    return troubles;
}
