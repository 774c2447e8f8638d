/* What each HTTP route answers. */
#include "daemon/serve/routes.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "daemon/base/json.h"
#include "daemon/report/report.h"
#include "daemon/serve/download.h"
#include "daemon/serve/listing.h"
#include "daemon/store/update.h"
#include "daemon/symbol_api/symbol_api.h"

typedef int route_handler(struct exchange *exchange, struct error *error);

static int answer_plainly(struct exchange *exchange, struct error *error)
{
    (void)error;
    bool redirect = exchange->request.route == ROUTE_ADD_SLASH;
    exchange->status = redirect ? MHD_HTTP_FOUND : MHD_HTTP_NO_CONTENT;
    return 0;
}

static int answer_file(struct exchange *exchange, struct error *error)
{
    (void)error;
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const struct embedded *file = exchange->request.file;

    size_t type = 0;
    while (type < COUNT_OF(types) - 1 && strcmp(strrchr(file->name, '.'), types[type][0]) != 0)
        type++;
    exchange_reply(exchange, types[type][1], file->bytes, file->size);
    return 0;
}

static int answer_config(struct exchange *exchange, struct error *error)
{
    (void)error;
    const struct serve_options *options = &exchange->server->options;
    exchange_reply_json_take(exchange, json_pack("{s:s,s:s,s:o,s:I,s:I}", "version", PROFD_VERSION,
                                                 "viewer", exchange->server->viewer_url, "socket",
                                                 json_text_new(options->socket_path), "retain_ms",
                                                 (json_int_t)(options->limits.retain_ns / CLOCK_MS),
                                                 "max_disk_bytes",
                                                 (json_int_t)options->limits.max_disk_bytes));
    return 0;
}

static int answer_listing(struct exchange *exchange, struct error *error)
{
    struct listing listing = {.data = exchange->server->options.data_folder,
                              .page = exchange->page_url,
                              .viewer = exchange->server->viewer_url,
                              .troubles = exchange->troubles};
    const char *id = exchange->request.id;
    struct store_meta meta;
    json_t *json = NULL;

    int status = *id ? store_recording_find(listing.data, id, &meta, error)
                     : listing_load(&listing, &json, error);
    if (status < 0)
        return status;
    if (*id) {
        json = listing_entry_new(&listing, &meta);
        store_meta_free(&meta);
    }
    exchange_reply_json_take(exchange, json);
    return 0;
}

static int answer_change(struct exchange *exchange, struct error *error)
{
    const struct request *request = &exchange->request;
    const char *data = exchange->server->options.data_folder;
    char id[WIRE_ID_SIZE];

    exchange->status = MHD_HTTP_NO_CONTENT;
    if (request->route == ROUTE_DELETE)
        return store_delete(data, request->id, id, error);
    return store_pin(data, request->id, request->route == ROUTE_PIN, id, error);
}

static int answer_summary(struct exchange *exchange, struct error *error)
{
    const struct request *request = &exchange->request;
    const struct server *server = exchange->server;
    struct model_options options = {.window = request->window,
                                    .progress = {exchange_check_wanted, exchange}};
    struct store_meta meta;
    struct model *model;

    int status = store_recording_find(server->options.data_folder, request->id, &meta, error);
    if (status < 0)
        return status;
    status = model_load(server->options.data_folder, meta.id, &options, &model, error);
    store_meta_free(&meta);
    if (status < 0)
        return status;
    exchange_reply_json_take(exchange,
                             request->route == ROUTE_REPORT
                                 ? report_json_new(model, server->symbolizer, request->top)
                                 : report_strips_new(model, request->columns, request->threads));
    model_free(model);
    return 0;
}

static int answer_symbols(struct exchange *exchange, struct error *error)
{
    (void)error;
    enum route route = exchange->request.route;
    symbol_api_call *call = route == ROUTE_SYMBOLICATE ? symbol_api_symbolicate
                            : route == ROUTE_SOURCE    ? symbol_api_source
                                                       : symbol_api_assembly;
    const struct bytes *body = &exchange->body;

    struct symbol_api_reply reply = call(exchange->server->symbolizer,
                                         body->count ? (const char *)body->items : "", body->count);
    exchange_reply(exchange, "application/json", reply.json, reply.size);
    exchange->status = reply.status;
    free(reply.json);
    return 0;
}

static const struct {
    route_handler *answer;
    bool slow;
} handlers[] = {
    [ROUTE_ADD_SLASH] = {answer_plainly, false}, [ROUTE_PREFLIGHT] = {answer_plainly, false},
    [ROUTE_FILE] = {answer_file, false},         [ROUTE_CONFIG] = {answer_config, false},
    [ROUTE_LIST] = {answer_listing, false},      [ROUTE_ENTRY] = {answer_listing, false},
    [ROUTE_DELETE] = {answer_change, false},     [ROUTE_PIN] = {answer_change, false},
    [ROUTE_UNPIN] = {answer_change, false},      [ROUTE_PROFILE] = {download_profile, true},
    [ROUTE_REPORT] = {answer_summary, true},     [ROUTE_STRIPS] = {answer_summary, true},
    [ROUTE_SCRAPE] = {download_scrape, true},    [ROUTE_SYMBOLICATE] = {answer_symbols, true},
    [ROUTE_SOURCE] = {answer_symbols, true},     [ROUTE_ASSEMBLY] = {answer_symbols, true},
};

struct job_queue *routes_queue(struct server *server, enum route route)
{
    return handlers[route].slow ? &server->exports : &server->request_jobs;
}

void routes_answer(void *context)
{
    struct exchange *exchange = context;
    enum route route = exchange->request.route;
    struct error error = {""};

    int status = handlers[route].slow ? exchange_check_wanted(exchange, 0) : 0;
    if (status == 0)
        status = handlers[route].answer(exchange, &error);
    if (status < 0 && exchange->spool.size)
        exchange->broken = true;
    else if (status < 0)
        exchange_fail_with(exchange, status, &error);
}
