/* The routes that read a few small files at most, and so are answered in the daemon. */
#include "daemon/serve/routes.h"

#include "daemon/base/clock.h"
#include "daemon/base/json.h"
#include "daemon/serve/listing.h"
#include "daemon/store/update.h"

static int answer_plainly(struct exchange *exchange, struct error *error)
{
    (void)error;
    bool redirect = exchange->request.route == ROUTE_ADD_SLASH;
    exchange->reply.head.status = redirect ? MHD_HTTP_FOUND : MHD_HTTP_NO_CONTENT;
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
    reply_set(&exchange->reply, types[type][1], file->bytes, file->size);
    return 0;
}

static int answer_config(struct exchange *exchange, struct error *error)
{
    (void)error;
    const struct serve_options *options = &exchange->server->options;
    reply_set_json_take(&exchange->reply,
                        json_pack("{s:s,s:s,s:o,s:o?,s:I,s:I}", "version", PROFD_VERSION, "viewer",
                                  exchange->server->viewer_url, "socket",
                                  json_text_new(options->socket_path), "preload",
                                  options->preload ? json_text_new(options->preload) : NULL,
                                  "retain_ms", (json_int_t)(options->limits.retain_ns / CLOCK_MS),
                                  "max_disk_bytes", (json_int_t)options->limits.max_disk_bytes));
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
    reply_set_json_take(&exchange->reply, json);
    return 0;
}

static int answer_change(struct exchange *exchange, struct error *error)
{
    const struct request *request = &exchange->request;
    const char *data = exchange->server->options.data_folder;
    char id[WIRE_ID_SIZE];

    exchange->reply.head.status = MHD_HTTP_NO_CONTENT;
    if (request->route == ROUTE_DELETE)
        return store_delete(data, request->id, id, error);
    return store_pin(data, request->id, request->route == ROUTE_PIN, id, error);
}

static int (*const handlers[ROUTE_COUNT])(struct exchange *exchange, struct error *error) = {
    [ROUTE_ADD_SLASH] = answer_plainly, [ROUTE_PREFLIGHT] = answer_plainly,
    [ROUTE_FILE] = answer_file,         [ROUTE_CONFIG] = answer_config,
    [ROUTE_LIST] = answer_listing,      [ROUTE_ENTRY] = answer_listing,
    [ROUTE_DELETE] = answer_change,     [ROUTE_PIN] = answer_change,
    [ROUTE_UNPIN] = answer_change,
};

void routes_answer(void *context)
{
    struct exchange *exchange = context;
    struct error error;

    int status = handlers[exchange->request.route](exchange, &error);
    if (status < 0)
        reply_fail_with(&exchange->reply, status, &error);
}
