/* Drives libmicrohttpd from the loop, and gives each request to a job or a worker. */
#include "daemon/serve/http.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "daemon/serve/address.h"
#include "daemon/serve/maintenance.h"
#include "daemon/serve/recordings.h"
#include "daemon/serve/routes.h"
#include "daemon/serve/slow_routes.h"
#include "daemon/serve/worker_pool.h"
#include "daemon/symbol_api/symbol_api.h"

enum {
    CONNECTIONS_MAX = 256,
    HEAD_BYTES_MAX = 64 << 10,
    SILENCE_SECONDS_MAX = 60,
    SLOW_EXCHANGES_MAX = 32, /* waiting, working or being downloaded */
    BODIES_BYTES_MAX = 4 * SYMBOL_API_REQUEST_MAX,
};

struct http {
    struct server *server;
    struct address address;
    struct MHD_Daemon *daemon;
    VEC(struct exchange *) exchanges;
    size_t body_bytes;
    uv_poll_t poll;
    uv_timer_t timer;
    uv_idle_t idle;
    struct worker_pool *workers;
    unsigned open_handles;
};

static void drive(struct http *http);
static void on_idle(uv_idle_t *idle);

static void release_if_unused(struct http *http, struct exchange *exchange)
{
    if (exchange->connection || exchange->working)
        return;
    for (size_t i = 0; i < http->exchanges.count; i++)
        if (http->exchanges.items[i] == exchange)
            http->exchanges.items[i] = http->exchanges.items[--http->exchanges.count];
    http->body_bytes -= exchange->body.size;
    spool_close(&exchange->body);
    spool_close(&exchange->spool);
    vec_free(&exchange->reply.content);
    json_decref(exchange->troubles);
    free(exchange->page_url);
    uv_close((uv_handle_t *)&exchange->delay, server_free_handle_data);
}

static void resume_ready(struct http *http)
{
    vec_each (each, &http->exchanges) {
        struct exchange *exchange = *each;
        if (exchange->suspended &&
            (!exchange->working || exchange->spool.size > exchange->sent_bytes)) {
            exchange->suspended = false;
            MHD_resume_connection(exchange->connection);
        }
    }
}

/* May be called from within libmicrohttpd, which is therefore driven only at the next turn. */
static void on_reply(struct exchange *exchange, bool done)
{
    struct http *http = exchange->server->http;

    if (done) {
        exchange_unwatch_client(exchange);
        exchange->working = false;
        release_if_unused(http, exchange);
    }
    uv_idle_start(&http->idle, on_idle);
}

static void on_quick_job_done(void *context)
{
    struct exchange *exchange = context;

    if (exchange->request.route == ROUTE_DELETE || exchange->request.route == ROUTE_UNPIN)
        maintenance_request_sweep(exchange->server->maintenance);
    on_reply(exchange, true);
}

static void give_up(struct exchange *exchange)
{
    exchange->broken = true;
    if (!exchange->spool.size)
        reply_fail(&exchange->reply, MHD_HTTP_SERVICE_UNAVAILABLE,
                   "the request was given up; keep the connection open until the reply");
    on_reply(exchange, true);
}

/* One that is in a job ends when the job has. */
static void abandon(struct exchange *exchange)
{
    exchange->abandoned = true;
    exchange_unwatch_client(exchange);
    if (uv_is_active((uv_handle_t *)&exchange->delay) ||
        worker_pool_cancel(exchange->server->http->workers, exchange)) {
        uv_timer_stop(&exchange->delay);
        give_up(exchange);
    }
}

static void keep_binaries(void *context)
{
    struct exchange *exchange = context;
    binary_cache_keep_wanted(exchange->server->cache);
}

static void submit_to_worker(void *context)
{
    struct exchange *exchange = context;
    if (exchange->abandoned)
        give_up(exchange);
    else
        worker_pool_submit(exchange->server->http->workers, exchange);
}

/* A worker finds only the binaries that are on the disk. */
static void start_slow(uv_timer_t *delay)
{
    struct exchange *exchange = delay->data;

    exchange->job =
        (struct job){.work = keep_binaries, .done = submit_to_worker, .context = exchange};
    if (binary_cache_has_wanted(exchange->server->cache))
        job_queue_submit(&exchange->server->maintenance_jobs, &exchange->job);
    else
        submit_to_worker(exchange);
}

static void start(struct http *http, struct exchange *exchange)
{
    struct request *request = &exchange->request;
    struct server *server = http->server;

    exchange->started = exchange->working = true;
    exchange_suspend(exchange);
    if (!exchange->slow) {
        exchange->troubles = recordings_troubles_new(server->recordings);
        exchange->job =
            (struct job){.work = routes_answer, .done = on_quick_job_done, .context = exchange};
        job_queue_submit(&server->request_jobs, &exchange->job);
        return;
    }
    request->waited = (request->route == ROUTE_SCRAPE || request->route == ROUTE_SCRAPE_HEAP) &&
                      (!*request->id || recordings_has_live(server->recordings, request->id));
    exchange_watch_client(exchange, abandon);
    uv_timer_start(&exchange->delay, start_slow,
                   request->waited ? request->scrape_ns / CLOCK_MS : 0, 0);
}

static const char *find_header(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *find_parameter(void *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static size_t count_slow(const struct http *http)
{
    size_t slow = 0;
    vec_each (exchange, &http->exchanges)
        slow += (*exchange)->slow;
    return slow;
}

static struct exchange *exchange_new(struct http *http, struct MHD_Connection *connection)
{
    struct exchange *exchange = memory_new(sizeof *exchange);

    *exchange = (struct exchange){
        .server = http->server, .connection = connection, .body.fd = -1, .spool.fd = -1};
    uv_timer_init(&http->server->loop, &exchange->delay);
    exchange->delay.data = exchange;
    vec_push(&http->exchanges, exchange);
    return exchange;
}

/* Refuses before any body is read. */
static enum MHD_Result take_head(struct http *http, struct exchange *exchange,
                                 const struct request_head *head)
{
    struct request_rules rules = {http->address.token, http->address.loopback,
                                  http->server->options.allowed_hosts, http->server->viewer_url};
    struct error error;

    unsigned status = request_parse(&rules, head, &exchange->request, &error);
    exchange->slow = !status && slow_routes_has(exchange->request.route);
    if (exchange->slow && count_slow(http) > SLOW_EXCHANGES_MAX)
        status =
            (unsigned)error_set(&error, MHD_HTTP_TOO_MANY_REQUESTS,
                                "too many profiles are being fetched; try again when one is done");
    exchange->reply.accepted = exchange->request.encoding;
    if (status) {
        reply_fail(&exchange->reply, status, error.text);
        return exchange_respond(exchange);
    }
    exchange->page_url = memory_printf(
        "http://%s/%s/", find_header(exchange->connection, MHD_HTTP_HEADER_HOST), rules.token);
    return MHD_YES;
}

/* No reply can be sent in the middle of a body, so one that outgrows the limit is hung up on. */
static enum MHD_Result take_body(struct http *http, struct exchange *exchange, const char *bytes,
                                 size_t *size)
{
    if (exchange->body.size + *size > SYMBOL_API_REQUEST_MAX ||
        http->body_bytes + *size > BODIES_BYTES_MAX ||
        spool_write(&exchange->body, NULL, bytes, *size) < 0)
        return MHD_NO;
    http->body_bytes += *size;
    *size = 0;
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_size, void **state)
{
    (void)version;
    struct http *http = context;
    struct exchange *exchange = *state;

    if (!exchange) {
        *state = exchange = exchange_new(http, connection);
        return take_head(
            http, exchange,
            &(struct request_head){method, path, find_header, find_parameter, connection});
    }
    if (*body_size)
        return take_body(http, exchange, body, body_size);
    if (exchange->started)
        return exchange_respond(exchange);
    start(http, exchange);
    return MHD_YES;
}

static void on_completed(void *http, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)connection, (void)reason;
    struct exchange *exchange = *state;
    if (!exchange)
        return;
    *state = NULL;
    exchange->connection = NULL;
    if (exchange->working)
        abandon(exchange);
    else
        release_if_unused(http, exchange);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    drive(poll->data);
}

static void on_timer(uv_timer_t *timer)
{
    drive(timer->data);
}

static void on_idle(uv_idle_t *idle)
{
    drive(idle->data);
}

static void drive(struct http *http)
{
    MHD_UNSIGNED_LONG_LONG delay_ms;

    uv_timer_stop(&http->timer);
    uv_idle_stop(&http->idle);
    if (http->server->stopping)
        return;
    resume_ready(http);
    MHD_run(http->daemon);
    if (MHD_get_timeout(http->daemon, &delay_ms) != MHD_YES)
        return;
    /* A timer of 0 ms that starts itself again would keep the loop from polling. */
    if (delay_ms)
        uv_timer_start(&http->timer, on_timer, delay_ms, 0);
    else
        uv_idle_start(&http->idle, on_idle);
}

static void add_handles(struct http *http)
{
    uv_loop_t *loop = &http->server->loop;

    uv_poll_init(loop, &http->poll,
                 MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_timer_init(loop, &http->timer);
    uv_idle_init(loop, &http->idle);
    http->poll.data = http->timer.data = http->idle.data = http;
    uv_poll_start(&http->poll, UV_READABLE, on_poll);
}

int http_open(struct server *server, struct http **result, struct error *error)
{
    struct http *http = memory_new(sizeof *http);
    int status = address_open(server, &http->address, error);

    http->server = server;
    if (status == 0)
        http->daemon = MHD_start_daemon(
            MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, http,
            MHD_OPTION_LISTEN_SOCKET, http->address.socket, MHD_OPTION_NOTIFY_COMPLETED,
            on_completed, http, MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTIONS_MAX,
            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_BYTES_MAX,
            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)SILENCE_SECONDS_MAX, MHD_OPTION_END);
    if (!http->daemon) {
        free(http);
        return status ? status : error_set(error, -EMFILE, "cannot start HTTP; raise 'ulimit -n'");
    }
    add_handles(http);
    http->workers = worker_pool_new(server, on_reply);
    *result = http;
    return 0;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    uv_poll_stop(&http->poll);
    drive(http);
    for (size_t i = http->exchanges.count; i-- > 0;)
        abandon(http->exchanges.items[i]);
    worker_pool_stop(http->workers);
}

static void on_closed(uv_handle_t *handle)
{
    struct http *http = handle->data;
    if (--http->open_handles == 0)
        free(http);
}

void http_close(struct http *http)
{
    if (!http)
        return;
    uv_handle_t *handles[] = {(uv_handle_t *)&http->poll, (uv_handle_t *)&http->timer,
                              (uv_handle_t *)&http->idle};
    http->open_handles = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        uv_close(handles[i], on_closed);
    resume_ready(http);
    MHD_stop_daemon(http->daemon);
    vec_free(&http->exchanges);
    worker_pool_free(http->workers);
}

const char *http_page_url(const struct http *http)
{
    return http->address.page_url;
}
