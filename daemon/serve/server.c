/* Starts, runs and stops the daemon's parts. */
#include "daemon/serve/server.h"

#include <stdarg.h>

#include "daemon/serve/acceptor.h"
#include "daemon/serve/control.h"
#include "daemon/serve/http.h"
#include "daemon/serve/maintenance.h"
#include "daemon/serve/recordings.h"
#include "daemon/serve/urls.h"
#include "daemon/store/catalog.h"

void server_say(const struct server *server, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    server->options.say(line);
}

void server_free_handle_data(uv_handle_t *handle)
{
    free(handle->data);
}

/* Nothing new is taken on; the loop ends when the last job has. */
static void on_stop(uv_async_t *stop)
{
    struct server *server = stop->data;
    if (server->stopping)
        return;
    acceptor_shut(server->acceptor);
    server->stopping = true;
    http_stop(server->http);
    recordings_stop(server->recordings);
    uv_unref((uv_handle_t *)stop);
}

static void answer_waiters(struct server *server)
{
    control_review(server->control);
}

static void admit_peers(struct server *server)
{
    acceptor_admit(server->acceptor);
}

static int open_parts(struct server *server, struct error *error)
{
    int status = urls_viewer_new(&server->viewer_url, error);
    if (status == 0)
        status = acceptor_open(server, &server->acceptor, error);
    if (status == 0)
        status = store_data_folder_make(server->options.data_folder, error);
    if (status == 0 && server->options.http)
        status = http_open(server, &server->http, error);
    return status;
}

int serve_open(const struct serve_options *options, struct server **result, struct error *error)
{
    struct server *server = memory_new(sizeof *server);
    int status = uv_loop_init(&server->loop);
    if (status < 0) {
        free(server);
        return error_set(error, status, "cannot start the daemon: %s; raise 'ulimit -n'",
                         uv_strerror(status));
    }
    char *cache_folder = store_binaries_folder_new(options->data_folder);
    server->options = *options;
    server->cache = binary_cache_new(cache_folder);
    free(cache_folder);
    uv_async_init(&server->loop, &server->stop, on_stop);
    server->stop.data = server;
    server->ingest_jobs = (struct job_queue){.loop = &server->loop, .width = UINT_MAX};
    server->maintenance_jobs = server->request_jobs =
        (struct job_queue){.loop = &server->loop, .width = 1};
    server->recordings =
        recordings_new(server, (struct recordings_hooks){.on_progress = answer_waiters,
                                                         .before_end = admit_peers});
    server->control = control_new(server);
    server->maintenance = maintenance_new(server);

    status = open_parts(server, error);
    if (status < 0)
        serve_close(server);
    else
        *result = server;
    return status;
}

void serve_run(struct server *server)
{
    maintenance_request_retention(server->maintenance);
    uv_run(&server->loop, UV_RUN_DEFAULT);
}

void serve_stop(struct server *server)
{
    uv_async_send(&server->stop);
}

void serve_close(struct server *server)
{
    http_close(server->http);
    acceptor_close(server->acceptor);
    maintenance_close(server->maintenance);
    control_free(server->control);
    recordings_free(server->recordings);
    uv_close((uv_handle_t *)&server->stop, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
    binary_cache_free(server->cache);
    free(server->viewer_url);
    free(server);
}

const char *serve_page_url(const struct server *server)
{
    return server->http ? http_page_url(server->http) : NULL;
}
