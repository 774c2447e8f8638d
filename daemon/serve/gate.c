/* Admits connections, reads how each opens, and hands it to a recording or to control. */
#include "daemon/serve/gate.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/ingest/ingest.h"
#include "daemon/serve/control.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/recording.h"

enum {
    CONNECTIONS_MAX = 1024,
    ACCEPTS_AT_ONCE = 256,
    OPENING_BYTES_MAX = 16 << 10,
    OPENING_DESCRIPTORS_MAX = 64,
    OPENING_PATIENCE_MS = 10000,
    TRACE_PATIENCE_MS = 1000, /* its sampler's hello may be just behind it */
    TICK_MS = 250,
    REFUSAL_QUIET_MS = 10000,
};

struct gate {
    struct server *server;
    struct listener listener;
    uv_poll_t poll;
    uv_timer_t tick; /* runs only while a peer waits or accepting is paused */
    VEC(struct peer *) waiting;
    unsigned connections;
    uint64_t quiet_until_ms;
};

static void on_listener(uv_poll_t *poll, int status, int events);

static void release(struct gate *gate, struct peer *peer)
{
    for (size_t i = 0; i < gate->waiting.count; i++)
        if (gate->waiting.items[i] == peer)
            gate->waiting.items[i] = gate->waiting.items[--gate->waiting.count];
}

static void drop(struct gate *gate, struct peer *peer, const char *why)
{
    if (why)
        server_say(gate->server, "dropped a connection from pid %d: %s", peer->pid, why);
    release(gate, peer);
    peer_close(peer);
}

static void on_tick(uv_timer_t *tick)
{
    struct gate *gate = tick->data;
    for (size_t i = gate->waiting.count; i-- > 0;) {
        struct peer *peer = gate->waiting.items[i];
        bool is_trace = peer->hello.role == WIRE_ROLE_TRACE;
        if (peer->deadline_ms <= uv_now(tick->loop))
            drop(gate, peer, is_trace ? NULL : "it did not finish its opening within 10 s");
    }
    uv_poll_start(&gate->poll, UV_READABLE, on_listener);
    if (!gate->waiting.count)
        uv_timer_stop(tick);
}

static void keep_ticking(struct gate *gate)
{
    if (!uv_is_active((uv_handle_t *)&gate->tick))
        uv_timer_start(&gate->tick, on_tick, TICK_MS, TICK_MS);
}

static void join_traces(struct gate *gate)
{
    for (size_t i = gate->waiting.count; i-- > 0;) {
        struct peer *peer = gate->waiting.items[i];
        if (peer->hello.role == WIRE_ROLE_TRACE && recordings_join(gate->server->recordings, peer))
            release(gate, peer);
    }
}

/* 1 if the opening is whole, 0 if more must come. */
static int hand_over(struct gate *gate, struct peer *peer, struct error *error)
{
    if (!peer->hello.role) {
        struct wire_hello hello;
        int size = ingest_read_hello(peer->early.items, peer->early.count, &hello, error);
        if (size <= 0)
            return size;
        if (hello.role < WIRE_ROLE_SAMPLER || hello.role > WIRE_ROLE_CONTROL)
            return error_set(error, -EPROTO, "its role %u is unknown; upgrade the daemon",
                             hello.role);
        peer->hello = hello;
        bytes_consume(&peer->early, (size_t)size);
    }
    if (peer->hello.role == WIRE_ROLE_CONTROL) {
        int status = control_take(gate->server->control, peer, error);
        if (status > 0)
            release(gate, peer);
        return status;
    }
    peer_watch(peer, 0);
    if (peer->hello.role == WIRE_ROLE_SAMPLER) {
        release(gate, peer);
        recordings_join(gate->server->recordings, peer);
    } else {
        peer->deadline_ms = uv_now(&gate->server->loop) + TRACE_PATIENCE_MS;
    }
    join_traces(gate);
    return 1;
}

static void read_opening(struct peer *peer)
{
    struct gate *gate = peer->owner;
    struct error error;
    int status = 0;

    while (status == 0) {
        char buffer[4096];
        ssize_t size = peer_receive(peer, buffer, sizeof buffer, &error);
        if (size == -EAGAIN) {
            peer_watch(peer, UV_READABLE);
            return;
        }
        if (size <= 0) {
            const char *cut = peer->early.count ? "it ended inside its first records" : NULL;
            drop(gate, peer, size < 0 ? error.text : cut);
            return;
        }
        bytes_append(&peer->early, buffer, (size_t)size);
        if (peer->early.count > OPENING_BYTES_MAX ||
            peer->descriptors.count > OPENING_DESCRIPTORS_MAX)
            status = error_set(&error, -EMSGSIZE, "its opening is too large");
        else
            status = hand_over(gate, peer, &error);
    }
    if (status < 0)
        drop(gate, peer, error.text);
}

/* A refused client comes back, so a line for each time would swamp the log. */
static void say_refusal(struct gate *gate, const struct error *error)
{
    uint64_t now_ms = uv_now(&gate->server->loop);
    if (now_ms < gate->quiet_until_ms)
        return;
    gate->quiet_until_ms = now_ms + REFUSAL_QUIET_MS;
    server_say(gate->server, "%s", error->text);
}

static int check_peer(const struct gate *gate, int fd, struct error *error)
{
    struct ucred who;
    socklen_t size = sizeof who;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) < 0)
        return error_set(error, -errno, "refused a connection from an unknown user: %m");
    if (who.uid != 0 && who.uid != geteuid())
        return error_set(error, -EPERM,
                         "refused pid %d of another user (uid %u), who needs a daemon of their own",
                         who.pid, who.uid);
    if (gate->connections >= CONNECTIONS_MAX)
        return error_set(error, -EMFILE,
                         "refused pid %d: the limit is %d connections; run a second daemon",
                         who.pid, CONNECTIONS_MAX);
    return who.pid;
}

static void admit(struct gate *gate, int fd)
{
    struct error error;
    int pid = check_peer(gate, fd, &error);
    if (pid < 0) {
        say_refusal(gate, &error);
        close(fd);
        return;
    }
    struct peer *peer = peer_new(&gate->server->loop, fd, pid, &gate->connections);
    if (!peer)
        return;
    peer->owner = gate;
    peer->on_ready = read_opening;
    peer->deadline_ms = uv_now(&gate->server->loop) + OPENING_PATIENCE_MS;
    vec_push(&gate->waiting, peer);
    /* Read now, so that a sampler is known before a question that was asked after it. */
    read_opening(peer);
    if (gate->waiting.count)
        keep_ticking(gate);
}

void gate_admit(struct gate *gate)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE && gate->listener.fd >= 0; i++) {
        int fd = accept4(gate->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            admit(gate, fd);
            continue;
        }
        if (errno != EAGAIN) {
            struct error error;
            error_format(&error, "cannot accept a client: %m; raise 'ulimit -n'");
            say_refusal(gate, &error);
            uv_poll_stop(&gate->poll);
            keep_ticking(gate);
        }
        return;
    }
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    gate_admit(poll->data);
}

int gate_open(struct server *server, struct gate **result, struct error *error)
{
    struct listener listener;
    int status = listener_open(&listener, &server->options, error);
    if (status < 0)
        return status;

    struct gate *gate = *result = memory_new(sizeof *gate);
    gate->server = server;
    gate->listener = listener;
    uv_timer_init(&server->loop, &gate->tick);
    uv_poll_init(&server->loop, &gate->poll, listener.fd);
    gate->poll.data = gate->tick.data = gate;
    uv_poll_start(&gate->poll, UV_READABLE, on_listener);
    return 0;
}

static void stop_listening(struct gate *gate)
{
    while (gate->waiting.count)
        drop(gate, gate->waiting.items[0], NULL);
    uv_timer_stop(&gate->tick);
    uv_poll_stop(&gate->poll);
    listener_shut(&gate->listener);
}

void gate_shut(struct gate *gate)
{
    gate_admit(gate);
    stop_listening(gate);
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct gate *gate = poll->data;
    uv_close((uv_handle_t *)&gate->tick, server_free_handle_data);
}

void gate_close(struct gate *gate)
{
    if (!gate)
        return;
    stop_listening(gate);
    listener_close(&gate->listener);
    vec_free(&gate->waiting);
    uv_close((uv_handle_t *)&gate->poll, on_poll_closed);
}
