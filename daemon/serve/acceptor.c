/* Admits connections, reads how each opens, and hands it to a recording or to control. */
#include "daemon/serve/acceptor.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "daemon/ingest/ingest.h"
#include "daemon/serve/control.h"
#include "daemon/serve/listener.h"
#include "daemon/serve/recordings.h"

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

struct acceptor {
    struct server *server;
    struct listener listener;
    uv_poll_t poll;
    uv_timer_t tick; /* runs only while a peer waits, accepting is paused or the socket is gone */
    uv_fs_event_t watch; /* of the socket's file */
    bool said_gone;
    VEC(struct peer *) waiting;
    unsigned connections;
    uint64_t quiet_until_ms;
};

static void on_listener(uv_poll_t *poll, int status, int events);
static void keep_ticking(struct acceptor *acceptor);

static void release(struct acceptor *acceptor, struct peer *peer)
{
    for (size_t i = 0; i < acceptor->waiting.count; i++)
        if (acceptor->waiting.items[i] == peer)
            acceptor->waiting.items[i] = acceptor->waiting.items[--acceptor->waiting.count];
}

static void drop(struct acceptor *acceptor, struct peer *peer, const char *why)
{
    if (why)
        server_say(acceptor->server, "dropped a connection from pid %d: %s", peer->pid, why);
    release(acceptor, peer);
    peer_close(peer);
}

static void on_socket_changed(uv_fs_event_t *watch, const char *name, int events, int status)
{
    (void)name, (void)events, (void)status;
    keep_ticking(watch->data);
}

/* A private socket lasts for one command, which says so itself if it went. */
static void watch_socket(struct acceptor *acceptor)
{
    uv_fs_event_stop(&acceptor->watch);
    if (acceptor->listener.bound_path && !acceptor->server->options.private_socket)
        uv_fs_event_start(&acceptor->watch, on_socket_changed, acceptor->listener.bound_path, 0);
}

/* As when /run/user/UID goes at a logout, or /tmp is cleaned. False while it cannot be done. */
static bool restore_socket(struct acceptor *acceptor)
{
    const struct server *server = acceptor->server;
    struct error error;

    if (!uv_is_active((uv_handle_t *)&acceptor->watch) ||
        listener_is_reachable(&acceptor->listener))
        return true;
    uv_poll_stop(&acceptor->poll);
    bool restored = listener_renew(&acceptor->listener, &server->options, &error) == 0;
    if (restored) {
        server_say(server, "the socket %s went away, and has been made again",
                   server->options.socket_path);
        watch_socket(acceptor);
    } else if (!acceptor->said_gone) {
        server_say(server, "the socket went away, so no new client can connect: %s", error.text);
    }
    acceptor->said_gone = !restored;
    return restored;
}

static void on_tick(uv_timer_t *tick)
{
    struct acceptor *acceptor = tick->data;
    for (size_t i = acceptor->waiting.count; i-- > 0;) {
        struct peer *peer = acceptor->waiting.items[i];
        bool is_trace = peer->hello.role == WIRE_ROLE_TRACE;
        if (peer->deadline_ms <= uv_now(tick->loop))
            drop(acceptor, peer, is_trace ? NULL : "it did not finish its opening within 10 s");
    }
    bool reachable = restore_socket(acceptor);
    uv_poll_start(&acceptor->poll, UV_READABLE, on_listener);
    if (!acceptor->waiting.count && reachable)
        uv_timer_stop(tick);
}

static void keep_ticking(struct acceptor *acceptor)
{
    if (!uv_is_active((uv_handle_t *)&acceptor->tick))
        uv_timer_start(&acceptor->tick, on_tick, TICK_MS, TICK_MS);
}

static void join_traces(struct acceptor *acceptor)
{
    for (size_t i = acceptor->waiting.count; i-- > 0;) {
        struct peer *peer = acceptor->waiting.items[i];
        if (peer->hello.role == WIRE_ROLE_TRACE &&
            recordings_join(acceptor->server->recordings, peer))
            release(acceptor, peer);
    }
}

/* 1 if the opening is whole, 0 if more must come. */
static int hand_over(struct acceptor *acceptor, struct peer *peer, struct error *error)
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
        int status = control_take(acceptor->server->control, peer, error);
        if (status > 0)
            release(acceptor, peer);
        return status;
    }
    peer_watch(peer, 0);
    if (peer->hello.role == WIRE_ROLE_SAMPLER) {
        release(acceptor, peer);
        recordings_join(acceptor->server->recordings, peer);
    } else {
        peer->deadline_ms = uv_now(&acceptor->server->loop) + TRACE_PATIENCE_MS;
    }
    join_traces(acceptor);
    return 1;
}

static void read_opening(struct peer *peer)
{
    struct acceptor *acceptor = peer->owner;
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
            drop(acceptor, peer, size < 0 ? error.text : cut);
            return;
        }
        bytes_append(&peer->early, buffer, (size_t)size);
        if (peer->early.count > OPENING_BYTES_MAX ||
            peer->descriptors.count > OPENING_DESCRIPTORS_MAX)
            status = error_set(&error, -EMSGSIZE, "its opening is too large");
        else
            status = hand_over(acceptor, peer, &error);
    }
    if (status < 0)
        drop(acceptor, peer, error.text);
}

/* A refused client comes back, so a line for each time would swamp the log. */
static void say_refusal(struct acceptor *acceptor, const struct error *error)
{
    uint64_t now_ms = uv_now(&acceptor->server->loop);
    if (now_ms < acceptor->quiet_until_ms)
        return;
    acceptor->quiet_until_ms = now_ms + REFUSAL_QUIET_MS;
    server_say(acceptor->server, "%s", error->text);
}

static int check_peer(const struct acceptor *acceptor, int fd, struct error *error)
{
    struct ucred who;
    socklen_t size = sizeof who;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &size) < 0)
        return error_set(error, -errno, "refused a connection from an unknown user: %m");
    if (who.uid != 0 && who.uid != geteuid())
        return error_set(error, -EPERM,
                         "refused pid %d of another user (uid %u), who needs a daemon of their own",
                         who.pid, who.uid);
    if (acceptor->connections >= CONNECTIONS_MAX)
        return error_set(error, -EMFILE,
                         "refused pid %d: the limit is %d connections; run a second daemon",
                         who.pid, CONNECTIONS_MAX);
    return who.pid;
}

static void admit(struct acceptor *acceptor, int fd)
{
    struct error error;
    int pid = check_peer(acceptor, fd, &error);
    if (pid < 0) {
        say_refusal(acceptor, &error);
        close(fd);
        return;
    }
    struct peer *peer = peer_new(&acceptor->server->loop, fd, pid, &acceptor->connections);
    if (!peer)
        return;
    peer->owner = acceptor;
    peer->on_ready = read_opening;
    peer->deadline_ms = uv_now(&acceptor->server->loop) + OPENING_PATIENCE_MS;
    vec_push(&acceptor->waiting, peer);
    /* Read now, so that a sampler is known before a question that was asked after it. */
    read_opening(peer);
    if (acceptor->waiting.count)
        keep_ticking(acceptor);
}

void acceptor_admit(struct acceptor *acceptor)
{
    for (int i = 0; i < ACCEPTS_AT_ONCE && acceptor->listener.fd >= 0; i++) {
        int fd = accept4(acceptor->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            admit(acceptor, fd);
            continue;
        }
        if (errno != EAGAIN) {
            struct error error;
            error_format(&error, "cannot accept a client: %m; raise 'ulimit -n'");
            say_refusal(acceptor, &error);
            uv_poll_stop(&acceptor->poll);
            keep_ticking(acceptor);
        }
        return;
    }
}

static void on_listener(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    acceptor_admit(poll->data);
}

int acceptor_open(struct server *server, struct acceptor **result, struct error *error)
{
    struct listener listener;
    int status = listener_open(&listener, &server->options, error);
    if (status < 0)
        return status;

    struct acceptor *acceptor = *result = memory_new(sizeof *acceptor);
    acceptor->server = server;
    acceptor->listener = listener;
    uv_timer_init(&server->loop, &acceptor->tick);
    uv_poll_init(&server->loop, &acceptor->poll, listener.fd);
    uv_fs_event_init(&server->loop, &acceptor->watch);
    acceptor->poll.data = acceptor->tick.data = acceptor->watch.data = acceptor;
    watch_socket(acceptor);
    uv_poll_start(&acceptor->poll, UV_READABLE, on_listener);
    return 0;
}

static void stop_listening(struct acceptor *acceptor)
{
    while (acceptor->waiting.count)
        drop(acceptor, acceptor->waiting.items[0], NULL);
    uv_timer_stop(&acceptor->tick);
    uv_fs_event_stop(&acceptor->watch);
    uv_poll_stop(&acceptor->poll);
    listener_shut(&acceptor->listener);
}

void acceptor_shut(struct acceptor *acceptor)
{
    acceptor_admit(acceptor);
    stop_listening(acceptor);
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct acceptor *acceptor = poll->data;
    uv_close((uv_handle_t *)&acceptor->tick, server_free_handle_data);
}

void acceptor_close(struct acceptor *acceptor)
{
    if (!acceptor)
        return;
    stop_listening(acceptor);
    listener_close(&acceptor->listener);
    vec_free(&acceptor->waiting);
    uv_close((uv_handle_t *)&acceptor->watch, NULL);
    uv_close((uv_handle_t *)&acceptor->poll, on_poll_closed);
}
