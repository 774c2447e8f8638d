/* One HTTP request and its reply, shared between the connection and the job that answers it. */
#include "daemon/serve/exchange.h"

#include <errno.h>
#include <poll.h>
#include <zlib.h>

#include "daemon/base/json.h"
#include "daemon/export/output.h"

#define POLICY                                                                                     \
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "                 \
    "base-uri 'none'; frame-ancestors 'none'"

enum {
    BLOCK_BYTES = 64 << 10,
    COMPRESSED_FROM_BYTES = 4096,
};

static int collect(void *content, const void *bytes, size_t size)
{
    bytes_append(content, bytes, size);
    return 0;
}

void exchange_reply(struct exchange *exchange, const char *media_type, const void *bytes,
                    size_t size)
{
    exchange->status = MHD_HTTP_OK;
    exchange->media_type = media_type;
    exchange->encoding = size < COMPRESSED_FROM_BYTES ? EXPORT_PLAIN : exchange->request.encoding;
    *exchange->file_name = 0;
    snprintf(exchange->tag, sizeof exchange->tag, "W/\"%08lx%08x\"", crc32_z(0, bytes, size),
             (unsigned)size);
    struct output *output =
        output_new(&(struct export_sink){exchange->encoding, collect, &exchange->content},
                   (struct model_progress){0});
    output_bytes(output, bytes, size);
    output_finish(output);
}

void exchange_reply_json_take(struct exchange *exchange, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    exchange_reply(exchange, "application/json", text, strlen(text));
    free(text);
    json_decref(json);
}

void exchange_fail(struct exchange *exchange, unsigned status, const char *message)
{
    exchange_reply_json_take(exchange, json_pack("{s:o}", "error", json_text_new(message)));
    exchange->status = status;
}

void exchange_fail_with(struct exchange *exchange, int code, const struct error *error)
{
    switch (-code) {
    case ENOENT:
        exchange_fail(exchange, MHD_HTTP_NOT_FOUND, error->text);
        break;
    case EINVAL:
    case ERANGE:
    case ENOTUNIQ:
        exchange_fail(exchange, MHD_HTTP_BAD_REQUEST, error->text);
        break;
    case EBUSY:
        exchange_fail(exchange, MHD_HTTP_CONFLICT, error->text);
        break;
    case ECANCELED:
        exchange_fail(exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
                      "the request was given up; keep the connection open until the reply");
        break;
    default:
        exchange_fail(exchange, MHD_HTTP_INTERNAL_SERVER_ERROR, error->text);
    }
}

int exchange_stream(void *context, const void *bytes, size_t size)
{
    struct exchange *exchange = context;
    if (exchange->abandoned)
        return -ECANCELED;
    int status = spool_write(&exchange->spool, exchange->server->options.data_folder, bytes, size);
    uv_async_send(exchange->news);
    return status;
}

int exchange_check_wanted(void *context, double done)
{
    (void)done;
    struct exchange *exchange = context;
    struct pollfd hangup = {.fd = exchange->socket, .events = POLLRDHUP};

    /* libmicrohttpd does not watch a connection while it is suspended. */
    if (!exchange->spool.size && poll(&hangup, 1, 0) > 0)
        exchange->abandoned = true;
    return exchange->abandoned ? -ECANCELED : 0;
}

void exchange_suspend(struct exchange *exchange)
{
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection);
}

static ssize_t read_block(void *context, uint64_t offset, char *buffer, size_t size)
{
    struct exchange *exchange = context;
    ssize_t got = spool_read(&exchange->spool, offset, buffer, size);

    if (got < 0 || (!got && !exchange->working && exchange->broken))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (!got && !exchange->working)
        return MHD_CONTENT_READER_END_OF_STREAM;
    exchange->sent_bytes = offset + (uint64_t)got;
    if (!got)
        exchange_suspend(exchange);
    return got;
}

static void add_headers(const struct exchange *exchange, struct MHD_Response *response)
{
    static const char *const codings[] = {[EXPORT_GZIP] = "gzip", [EXPORT_ZSTD] = "zstd"};
    bool preflight = exchange->status == MHD_HTTP_NO_CONTENT && exchange->request.cors;
    char attachment[sizeof exchange->file_name + 32];

    snprintf(attachment, sizeof attachment, "attachment; filename=\"%s\"", exchange->file_name);
    const char *headers[][2] = {
        {"Content-Type", exchange->media_type},
        {"Content-Encoding", codings[exchange->encoding]},
        {"Content-Disposition", *exchange->file_name ? attachment : NULL},
        {"Location", exchange->status == MHD_HTTP_FOUND ? exchange->page_url : NULL},
        {"ETag", exchange->status == MHD_HTTP_OK && *exchange->tag ? exchange->tag : NULL},
        {"Access-Control-Allow-Origin", exchange->request.cors ? "*" : NULL},
        {"Access-Control-Allow-Methods", preflight ? "GET, POST" : NULL},
        {"Access-Control-Allow-Headers", preflight ? "Content-Type" : NULL},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", POLICY},
        {"Referrer-Policy", "same-origin"}, /* the token is in the page's address */
        {"X-Content-Type-Options", "nosniff"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1])
            MHD_add_response_header(response, headers[i][0], headers[i][1]);
}

enum MHD_Result exchange_respond(struct exchange *exchange)
{
    const char *known = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND,
                                                    MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool same = known && *known && exchange->status == MHD_HTTP_OK && !strcmp(known, exchange->tag);
    struct MHD_Response *response =
        exchange->spool.size
            ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_block, exchange,
                                                NULL)
            : MHD_create_response_from_buffer(exchange->content.count, exchange->content.items,
                                              MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    add_headers(exchange, response);
    enum MHD_Result result = MHD_queue_response(
        exchange->connection, same ? MHD_HTTP_NOT_MODIFIED : exchange->status, response);
    MHD_destroy_response(response);
    return result;
}
