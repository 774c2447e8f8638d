/* The routes that stream a profile. */
#include "daemon/serve/download.h"

#include <errno.h>

#include "daemon/base/clock.h"
#include "daemon/store/catalog.h"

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

static int scrape_one(struct exchange *exchange, struct export_options *options,
                      struct error *error)
{
    struct store_meta meta;
    int status = store_recording_find(options->data, exchange->request.id, &meta, error);
    if (status < 0)
        return status;
    if (meta.live)
        status = stream(exchange, options, &(const char *){meta.id}, 1, error);
    else
        status = error_set(error, -EBUSY,
                           "recording %s has ended; fetch recordings/%s/profile?format=pprof",
                           meta.id, meta.id);
    store_meta_free(&meta);
    return status;
}

int download_scrape(struct exchange *exchange, struct error *error)
{
    struct export_options options = options_of(exchange, EXPORT_PPROF);
    struct store_catalog catalog = {0};
    VEC(const char *) ids = {0};

    options.window = (struct model_window){.last_ns = exchange->request.scrape_ns};
    if (*exchange->request.id)
        return scrape_one(exchange, &options, error);
    int status = store_catalog_load(options.data, &catalog, error);
    vec_each (meta, &catalog)
        if (meta->live)
            vec_push(&ids, meta->id);
    if (status == 0)
        status = stream(exchange, &options, ids.items, ids.count, error);
    vec_free(&ids);
    store_catalog_free(&catalog);
    return status;
}
