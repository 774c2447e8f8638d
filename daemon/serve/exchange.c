/* One HTTP request, and its reply on the way to the connection. */
#include "daemon/serve/exchange.h"

#include <fcntl.h>
#include <unistd.h>

#define POLICY                                                                                     \
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "                 \
    "base-uri 'none'; frame-ancestors 'none'"

enum {
    BLOCK_BYTES = 64 << 10
};

void exchange_suspend(struct exchange *exchange)
{
    exchange->suspended = true;
    MHD_suspend_connection(exchange->connection);
}

struct client_watch {
    uv_poll_t poll;
    int fd; /* a copy, since libmicrohttpd closes its own when it likes */
    struct exchange *exchange;
    void (*on_gone)(struct exchange *exchange);
};

static void on_disconnect(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct client_watch *watch = poll->data;
    watch->on_gone(watch->exchange);
}

void exchange_watch_client(struct exchange *exchange, void (*on_gone)(struct exchange *exchange))
{
    int socket = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd;
    int fd = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return;

    struct client_watch *watch = exchange->watch = memory_new(sizeof *watch);
    *watch = (struct client_watch){.fd = fd, .exchange = exchange, .on_gone = on_gone};
    uv_poll_init(&exchange->server->loop, &watch->poll, fd);
    watch->poll.data = watch;
    uv_poll_start(&watch->poll, UV_DISCONNECT, on_disconnect);
}

void exchange_unwatch_client(struct exchange *exchange)
{
    if (!exchange->watch)
        return;
    uv_close((uv_handle_t *)&exchange->watch->poll, server_free_handle_data);
    close(exchange->watch->fd);
    exchange->watch = NULL;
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
    const struct reply_head *head = &exchange->reply.head;
    bool preflight = head->status == MHD_HTTP_NO_CONTENT && exchange->request.cors;
    char attachment[sizeof head->file_name + 32];

    snprintf(attachment, sizeof attachment, "attachment; filename=\"%s\"", head->file_name);
    const char *headers[][2] = {
        {"Content-Type", *head->media_type ? head->media_type : NULL},
        {"Content-Encoding", codings[head->encoding]},
        {"Content-Disposition", *head->file_name ? attachment : NULL},
        {"Location", head->status == MHD_HTTP_FOUND ? exchange->page_url : NULL},
        {"ETag", head->status == MHD_HTTP_OK && *head->tag ? head->tag : NULL},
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
    const struct reply_head *head = &exchange->reply.head;
    uint64_t size = exchange->working || exchange->broken ? MHD_SIZE_UNKNOWN : exchange->spool.size;
    const char *known = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND,
                                                    MHD_HTTP_HEADER_IF_NONE_MATCH);
    bool same = known && *known && head->status == MHD_HTTP_OK && !strcmp(known, head->tag);
    struct MHD_Response *response =
        exchange->spool.size
            ? MHD_create_response_from_callback(size, BLOCK_BYTES, read_block, exchange, NULL)
            : MHD_create_response_from_buffer(exchange->reply.content.count,
                                              exchange->reply.content.items,
                                              MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    add_headers(exchange, response);
    enum MHD_Result result = MHD_queue_response(
        exchange->connection, same ? MHD_HTTP_NOT_MODIFIED : head->status, response);
    MHD_destroy_response(response);
    return result;
}
