/* One HTTP request and its reply, shared between the connection and the job that answers it. */
#ifndef PROFD_SERVE_EXCHANGE_H
#define PROFD_SERVE_EXCHANGE_H

#include <microhttpd.h>

#include "daemon/base/bytes.h"
#include "daemon/serve/request.h"
#include "daemon/serve/server.h"
#include "daemon/serve/spool.h"

struct exchange {
    /* Fixed before its job starts. */
    struct server *server;
    struct request request;
    struct bytes body;
    char *page_url;   /* as the client reached it */
    json_t *troubles; /* as recordings_troubles_new */
    bool waited;      /* for the seconds of a scrape */
    int socket;       /* valid until the reply begins */
    uv_async_t *news; /* tells the loop of more in the spool */

    /* The reply: the job's own until it is done, or has written to the spool. */
    unsigned status;
    const char *media_type;
    enum export_encoding encoding;
    char file_name[64];
    char tag[24];
    struct bytes content; /* all of it, unless it is in the spool */
    struct spool spool;
    bool broken; /* the spool ends too early; read it only when the job is done */

    atomic_bool abandoned; /* nobody is listening any more */

    /* For the loop's thread. */
    struct MHD_Connection *connection; /* NULL once it has let go */
    bool started, working, suspended;
    uint64_t sent_bytes;
    struct job_queue *queue;
    struct job job;
    uv_timer_t delay;
};

/* These fill in the reply. */
void exchange_fail(struct exchange *exchange, unsigned status, const char *message);
void exchange_fail_with(struct exchange *exchange, int code, const struct error *error);
void exchange_reply(struct exchange *exchange, const char *media_type, const void *bytes,
                    size_t size);
void exchange_reply_json_take(struct exchange *exchange, json_t *json);

/* For a job: an export_sink's write, and a model_progress that stops when the client has left. */
int exchange_stream(void *exchange, const void *bytes, size_t size);
int exchange_check_wanted(void *exchange, double done);

/* For the loop's thread: hands the reply to the connection, once it is done or has begun. */
enum MHD_Result exchange_respond(struct exchange *exchange);
void exchange_suspend(struct exchange *exchange);

#endif
