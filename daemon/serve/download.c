/* The routes that stream a profile. */
#include "daemon/serve/download.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "daemon/store/catalog.h"

/* How far the log of a live recording may be behind the clock. */
#define LOG_LAG_NS (250 * CLOCK_MS)

static struct export_options options_of(struct exchange *exchange, enum export_format format)
{
    const struct request *request = &exchange->request;
    return (struct export_options){.data = exchange->server->options.data_folder,
                                   .symbolizer = exchange->server->symbolizer,
                                   .window = request->window,
                                   .format = format,
                                   .addresses = format == EXPORT_GECKO && !request->download,
                                   .progress = {exchange_check_wanted, exchange}};
}

static int stream(struct exchange *exchange, const struct export_options *options,
                  const char *const *ids, size_t id_count, struct error *error)
{
    bool is_pprof = options->format == EXPORT_PPROF;
    struct export *export;

    int status = export_open(options, ids, id_count, &export, error);
    if (status < 0)
        return status;
    if (export_thinned(export) && id_count == 1)
        server_say(exchange->server, "recording %s: %s", ids[0], export_thinned(export));
    exchange->status = MHD_HTTP_OK;
    exchange->media_type = export_format_info(options->format)->media_type;
    exchange->encoding = is_pprof ? EXPORT_PLAIN : exchange->request.encoding;
    status = export_write(export, &(struct export_sink){is_pprof ? EXPORT_GZIP : exchange->encoding,
                                                        exchange_stream, exchange});
    export_close(export);
    if (status < 0)
        error_format(error, "cannot write the profile: %s; ask for a shorter window",
                     strerror(-status));
    return status;
}

int download_profile(struct exchange *exchange, struct error *error)
{
    struct export_options options = options_of(exchange, exchange->request.format);
    struct store_meta meta;

    int status = store_recording_find(options.data, exchange->request.id, &meta, error);
    if (status < 0)
        return status;
    if (exchange->request.download)
        snprintf(exchange->file_name, sizeof exchange->file_name, "profd-%s%s", meta.id,
                 export_format_info(options.format)->suffix);
    status = stream(exchange, &options, &(const char *){meta.id}, 1, error);
    store_meta_free(&meta);
    return status;
}

/* For a recording that ended during the scrape, only the wall clock shows that it is this boot's.
 */
static bool was_live(const struct store_meta *meta, uint64_t ago_ns)
{
    uint64_t end_wall_ns = meta->start_wall_ns + (meta->end_ns - meta->start_ns);
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    return meta->live || (end_wall_ns + ago_ns > now_ns && end_wall_ns <= now_ns);
}

static int find_scraped(const struct exchange *exchange, struct store_catalog *catalog,
                        struct error *error)
{
    const char *data = exchange->server->options.data_folder, *id = exchange->request.id;
    struct store_meta meta;

    if (!*id)
        return store_catalog_load(data, catalog, error);
    int status = store_recording_find(data, id, &meta, error);
    if (status < 0)
        return status;
    vec_push(catalog, meta);
    if (exchange->waited || meta.live)
        return 0;
    return error_set(error, -EBUSY,
                     "recording %s has ended; fetch recordings/%s/profile?format=pprof", meta.id,
                     meta.id);
}

int download_scrape(struct exchange *exchange, struct error *error)
{
    struct export_options options = options_of(exchange, EXPORT_PPROF);
    uint64_t length_ns = exchange->request.scrape_ns, now_ns = clock_ns(CLOCK_MONOTONIC);
    struct store_catalog catalog = {0};
    VEC(const char *) ids = {0};

    options.window = (struct model_window){.last_ns = length_ns};
    if (now_ns > length_ns + LOG_LAG_NS)
        options.window.since_ns = now_ns - length_ns - LOG_LAG_NS;
    int status = find_scraped(exchange, &catalog, error);
    vec_each (meta, &catalog)
        if (was_live(meta, length_ns))
            vec_push(&ids, meta->id);
    if (status == 0)
        status = stream(exchange, &options, ids.items, ids.count, error);
    /* To a scraper, seconds in which nothing happened are an empty profile. */
    if (status == -ERANGE)
        status = stream(exchange, &options, NULL, 0, error);
    vec_free(&ids);
    store_catalog_free(&catalog);
    return status;
}
