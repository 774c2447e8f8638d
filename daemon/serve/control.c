/* Answers the questions that commands ask over the socket. */
#include "daemon/serve/control.h"

#include <errno.h>
#include <unistd.h>

#include "daemon/base/json.h"
#include "daemon/serve/recordings.h"
#include "schema/control.h"

struct waiter {
    struct control *control;
    struct peer *peer;
    uint64_t round;              /* that it waits for; or 0, and then */
    struct recorder_state state; /* is of the recording whose end it waits for */
    uv_timer_t patience;
    struct job job;
    int keep_status;
};

struct control {
    struct server *server;
    VEC(struct waiter *) waiters;
};

struct control *control_new(struct server *server)
{
    struct control *control = memory_new(sizeof *control);
    control->server = server;
    return control;
}

void control_free(struct control *control)
{
    vec_free(&control->waiters);
    free(control);
}

void control_record_write(struct bytes *out, unsigned type, const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    size_t length = strlen(text), padding = WIRE_ALIGN - length % WIRE_ALIGN;
    struct wire_header header = {(uint32_t)(sizeof header + length + padding), (uint16_t)type,
                                 sizeof header};

    bytes_append(out, &header, sizeof header);
    bytes_append(out, text, length);
    bytes_append(out, (char[WIRE_ALIGN]){0}, padding);
    free(text);
}

int control_record_read(const struct bytes *in, unsigned type, size_t size_max, json_t **json,
                        struct error *error)
{
    struct wire_header header;

    if (in->count < sizeof header)
        return 0;
    memcpy(&header, in->items, sizeof header);
    if (header.type != type || header.size > size_max || header.tail_offset < sizeof header ||
        header.tail_offset > header.size)
        return error_set(error, -EPROTO, "a control record of type %u and %u bytes is malformed",
                         header.type, header.size);
    if (in->count < header.size)
        return 0;
    const char *text = (const char *)in->items + header.tail_offset;
    *json = json_loadb(text, strnlen(text, header.size - header.tail_offset), 0, NULL);
    if (json_is_object(*json))
        return 1;
    json_decref(*json);
    return error_set(error, -EPROTO, "a control record holds no JSON object");
}

static void reply_take(struct peer *peer, json_t *reply)
{
    struct bytes record = {0};
    control_record_write(&record, CONTROL_REPLY, reply);
    peer_send(peer, record.items, record.count);
    peer_close(peer);
    vec_free(&record);
    json_decref(reply);
}

static json_t *failure_new(int code, const char *text)
{
    return json_pack("{s:s,s:i}", "error", text, "errno", code);
}

static json_t *status_new(const struct server *server)
{
    return json_pack("{s:i,s:o,s:s,s:b,s:i,s:s*}", "pid", (int)getpid(), "data",
                     json_text_new(server->options.data_folder), "viewer", server->viewer_url,
                     "hosted", server->options.hosted, "kept_live",
                     (int)recordings_count_kept(server->recordings), "page",
                     serve_page_url(server));
}

static json_t *figures_new(const struct recorder_state *state)
{
    if (!state)
        return failure_new(ENOENT, "the daemon has had nothing of this recording; its log may "
                                   "say why");
    json_t *figures = json_array();
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        json_array_append_new(figures, json_integer((json_int_t)state->figures[i]));
    return json_pack("{s:b,s:o,s:o}", "live", state->live, "figures", figures, "trouble",
                     json_text_new(state->trouble));
}

static void keep_binaries(void *context)
{
    struct waiter *waiter = context;
    waiter->keep_status = binary_cache_keep_wanted(waiter->control->server->cache);
}

static void answer_waiter(void *context)
{
    struct waiter *waiter = context;
    if (waiter->keep_status < 0 && !*waiter->state.trouble)
        snprintf(waiter->state.trouble, sizeof waiter->state.trouble,
                 "cannot keep a binary: %s; free some space", strerror(-waiter->keep_status));
    reply_take(waiter->peer, waiter->round ? json_object() : figures_new(&waiter->state));
    uv_close((uv_handle_t *)&waiter->patience, server_free_handle_data);
}

static void stop_waiting(uv_timer_t *patience)
{
    struct waiter *waiter = patience->data;
    struct control *control = waiter->control;

    for (size_t i = 0; i < control->waiters.count; i++)
        if (control->waiters.items[i] == waiter)
            control->waiters.items[i] = control->waiters.items[--control->waiters.count];
    uv_timer_stop(patience);
    if (!waiter->round)
        waiter->state = *recordings_state(control->server->recordings, waiter->state.id);
    job_queue_submit(&control->server->maintenance_jobs, &waiter->job);
}

void control_review(struct control *control)
{
    const struct recordings *recordings = control->server->recordings;

    for (size_t i = control->waiters.count; i-- > 0;) {
        struct waiter *waiter = control->waiters.items[i];
        if (waiter->round ? recordings_have_settled(recordings, waiter->round)
                          : !recordings_state(recordings, waiter->state.id)->live)
            stop_waiting(&waiter->patience);
    }
}

/* For the end of the state's recording; with no state, for all to settle. */
static void start_waiting(struct control *control, struct peer *peer,
                          const struct recorder_state *state, json_int_t patience_ms)
{
    struct waiter *waiter = memory_new(sizeof *waiter);
    struct server *server = control->server;

    *waiter = (struct waiter){.control = control, .peer = peer};
    waiter->job = (struct job){.work = keep_binaries, .done = answer_waiter, .context = waiter};
    uv_timer_init(&server->loop, &waiter->patience);
    waiter->patience.data = waiter;
    uv_timer_start(&waiter->patience, stop_waiting, patience_ms > 0 ? (uint64_t)patience_ms : 0, 0);
    vec_push(&control->waiters, waiter);
    if (state) {
        waiter->state = *state;
        recordings_hurry(server->recordings, state->id);
    } else {
        waiter->round = recordings_settle(server->recordings);
    }
    control_review(control);
}

static void answer(struct control *control, struct peer *peer, json_t *request)
{
    struct server *server = control->server;
    const char *ask = "", *id = "";
    json_int_t patience_ms = 0;

    json_unpack(request, "{s:s,s?s,s?I}", "ask", &ask, "id", &id, "patience_ms", &patience_ms);
    const struct recorder_state *state = recordings_state(server->recordings, id);
    if (strcmp(ask, "wait") == 0 && state)
        start_waiting(control, peer, state, patience_ms);
    else if (strcmp(ask, "wait") == 0 || strcmp(ask, "figures") == 0)
        reply_take(peer, figures_new(state));
    else if (strcmp(ask, "settle") == 0)
        start_waiting(control, peer, NULL, patience_ms);
    else if (strcmp(ask, "status") == 0)
        reply_take(peer, status_new(server));
    else if (strcmp(ask, "troubles") == 0)
        reply_take(peer, recordings_troubles_new(server->recordings));
    else
        reply_take(peer, failure_new(ENOSYS, "the daemon does not know this request; restart it, "
                                             "so that it is the same release as the command"));
}

int control_take(struct control *control, struct peer *peer, struct error *error)
{
    json_t *request;
    int status =
        control_record_read(&peer->early, CONTROL_REQUEST, CONTROL_REQUEST_MAX, &request, error);
    if (status <= 0)
        return status;
    peer_watch(peer, 0);
    answer(control, peer, request);
    json_decref(request);
    return 1;
}
