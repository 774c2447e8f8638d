/* The routes whose time and memory grow with a recording or a binary. */
#include "daemon/serve/slow_routes.h"

#include <errno.h>
#include <microhttpd.h>

#include "daemon/base/clock.h"
#include "daemon/model/filter.h"
#include "daemon/report/report.h"
#include "daemon/store/catalog.h"
#include "daemon/symbol_api/symbol_api.h"

/* How far the log of a live recording may be behind the clock. */
#define LOG_LAG_NS (250 * CLOCK_MS)

static struct export_options options_of(struct slow_task *task, enum export_format format)
{
    const struct request *request = &task->request;
    return (struct export_options){.data = task->data,
                                   .symbolizer = task->symbolizer,
                                   .window = request->window,
                                   .format = format,
                                   .metric = request->metric ? &metrics[request->metric - 1] : NULL,
                                   .addresses = format == EXPORT_GECKO && !request->download,
                                   .script_sources = !request->download};
}

static int stream(struct slow_task *task, const struct export_options *options,
                  const char *const *ids, size_t id_count, struct error *error)
{
    bool is_pprof = options->format == EXPORT_PPROF;
    struct reply_head *head = &task->reply.head;
    struct export *export;

    int status = export_open(options, ids, id_count, &export, error);
    if (status < 0)
        return status;
    if (export_thinned(export) && id_count == 1) {
        char *line = memory_printf("recording %s: %s", ids[0], export_thinned(export));
        task->say(line);
        free(line);
    }
    head->status = MHD_HTTP_OK;
    snprintf(head->media_type, sizeof head->media_type, "%s",
             export_format_info(options->format)->media_type);
    head->encoding = is_pprof ? EXPORT_PLAIN : task->request.encoding;
    status = export_write(
        export, &(struct export_sink){is_pprof ? EXPORT_GZIP : head->encoding, task->stream, task});
    export_close(export);
    if (status < 0)
        error_format(error, "cannot write the profile: %s; ask for a shorter window",
                     strerror(-status));
    return status;
}

/* Files of different windows, filters or formats do not share a name. */
static void name_file(struct reply_head *head, const char *id, const struct export_options *options)
{
    const struct model_window *window = &options->window;
    char span[64] = "", part[32] = "";

    if (window->last_ns)
        snprintf(span, sizeof span, "-last-%.15gms", model_ms(window->last_ns));
    else if (window->to_ns)
        snprintf(span, sizeof span, "-%.15g-%.15gms", model_ms(window->from_ns),
                 model_ms(window->to_ns));
    else if (window->from_ns)
        snprintf(span, sizeof span, "-from-%.15gms", model_ms(window->from_ns));
    const char *threads = window->filter.threads;
    if (*threads && !threads[strspn(threads, "0123456789")])
        snprintf(part, sizeof part, "-thread-%.10s", threads);
    else if (filter_narrows(&window->filter))
        snprintf(part, sizeof part, "-filtered");
    snprintf(head->file_name, sizeof head->file_name, "profd-%s%s%s%s%s", id, span, part,
             options->format == EXPORT_PROCESSED ? ".processed" : "",
             export_format_info(options->format)->suffix);
}

static int answer_profile(struct slow_task *task, struct error *error)
{
    struct export_options options = options_of(task, task->request.format);
    struct store_meta meta;

    int status = store_recording_find(options.data, task->request.id, &meta, error);
    if (status < 0)
        return status;
    /* The page's policy would not let a flame graph's script run. */
    if (task->request.download || options.format == EXPORT_SVG || options.format == EXPORT_ARCHIVE)
        name_file(&task->reply.head, meta.id, &options);
    status = stream(task, &options, &(const char *){meta.id}, 1, error);
    store_meta_free(&meta);
    return status;
}

/* Only the wall clock shows that a recording which ended during the scrape is of this boot. */
static bool was_live(const struct store_meta *meta, uint64_t ago_ns)
{
    uint64_t end_wall_ns = meta->start_wall_ns + (meta->end_ns - meta->start_ns);
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    return meta->live || (end_wall_ns + ago_ns > now_ns && end_wall_ns <= now_ns);
}

static int find_scraped(const struct slow_task *task, struct store_catalog *catalog,
                        struct error *error)
{
    const char *data = task->data, *id = task->request.id;
    struct store_meta meta;

    if (!*id)
        return store_catalog_load(data, catalog, error);
    int status = store_recording_find(data, id, &meta, error);
    if (status < 0)
        return status;
    vec_push(catalog, meta);
    if (task->request.waited || meta.live)
        return 0;
    return error_set(error, -EBUSY,
                     "recording %s has ended; fetch recordings/%s/profile?format=pprof", meta.id,
                     meta.id);
}

static int answer_scrape(struct slow_task *task, struct error *error)
{
    struct export_options options = options_of(task, EXPORT_PPROF);
    uint64_t length_ns = task->request.scrape_ns, now_ns = clock_ns(CLOCK_MONOTONIC);
    struct store_catalog catalog = {0};
    VEC(const char *) ids = {0};

    /* With no seconds, the heap's allocations count from as far back as they are kept. */
    options.window = (struct model_window){.last_ns = length_ns ?: options.window.last_ns,
                                           .filter = options.window.filter};
    options.heap_only = task->request.route == ROUTE_SCRAPE_HEAP;
    options.metric = NULL;
    options.scrape = true;
    if (length_ns && now_ns > length_ns + LOG_LAG_NS)
        options.window.since_ns = now_ns - length_ns - LOG_LAG_NS;
    int status = find_scraped(task, &catalog, error);
    vec_each (meta, &catalog)
        if (was_live(meta, length_ns))
            vec_push(&ids, meta->id);
    if (status == 0)
        status = stream(task, &options, ids.items, ids.count, error);
    /* To a scraper, seconds in which nothing happened are an empty profile. */
    if (status == -ERANGE)
        status = stream(task, &options, NULL, 0, error);
    vec_free(&ids);
    store_catalog_free(&catalog);
    return status;
}

static int answer_summary(struct slow_task *task, struct error *error)
{
    const struct request *request = &task->request;
    struct model_options options = {.window = request->window, .symbolizer = task->symbolizer};
    struct store_meta meta;
    struct model *model;

    int status = store_recording_find(task->data, request->id, &meta, error);
    if (status < 0)
        return status;
    status = model_load(task->data, meta.id, &options, &model, error);
    store_meta_free(&meta);
    if (status < 0)
        return status;
    reply_set_json_take(&task->reply,
                        request->route == ROUTE_REPORT
                            ? report_json_new(model, task->symbolizer, request->top)
                            : report_strips_new(model, request->columns, request->threads));
    model_free(model);
    return 0;
}

static int answer_symbols(struct slow_task *task, struct error *error)
{
    (void)error;
    enum route route = task->request.route;
    symbol_api_call *call = route == ROUTE_SYMBOLICATE ? symbol_api_symbolicate
                            : route == ROUTE_SOURCE    ? symbol_api_source
                                                       : symbol_api_assembly;

    struct symbol_api_reply reply = call(task->symbolizer, task->body, task->body_size);
    reply_set(&task->reply, "application/json", reply.json, reply.size);
    task->reply.head.status = reply.status;
    free(reply.json);
    return 0;
}

static int (*const handlers[ROUTE_COUNT])(struct slow_task *task, struct error *error) = {
    [ROUTE_PROFILE] = answer_profile,    [ROUTE_REPORT] = answer_summary,
    [ROUTE_STRIPS] = answer_summary,     [ROUTE_SCRAPE] = answer_scrape,
    [ROUTE_SCRAPE_HEAP] = answer_scrape, [ROUTE_SYMBOLICATE] = answer_symbols,
    [ROUTE_SOURCE] = answer_symbols,     [ROUTE_ASSEMBLY] = answer_symbols,
};

bool slow_routes_has(enum route route)
{
    return handlers[route];
}

int slow_routes_answer(struct slow_task *task, struct error *error)
{
    return handlers[task->request.route](task, error);
}
