/* One HTTP request, and its reply on the way to the connection. For the loop's thread. */
#ifndef PROFD_SERVE_EXCHANGE_H
#define PROFD_SERVE_EXCHANGE_H

#include <microhttpd.h>

#include "daemon/serve/reply.h"
#include "daemon/serve/request.h"
#include "daemon/serve/server.h"
#include "daemon/serve/spool.h"

struct exchange {
    /* Fixed once it has started. A quick route's job reads these, and fills in the reply. */
    struct server *server;
    struct request request;
    struct spool body;
    char *page_url;   /* as the client reached it */
    json_t *troubles; /* as recordings_troubles_new */

    struct reply reply;
    struct spool spool; /* a worker's content, in place of the reply's own */
    bool broken;        /* the spool ends too early */

    struct MHD_Connection *connection; /* NULL once it has let go */
    bool slow, started, working, suspended;
    bool abandoned; /* nobody is listening any more */
    uint64_t sent_bytes;
    struct job job;
    uv_timer_t delay;
    struct client_watch *watch;
};

/* Hands the reply to the connection, once it is done or has begun. */
enum MHD_Result exchange_respond(struct exchange *exchange);
void exchange_suspend(struct exchange *exchange);

/* libmicrohttpd does not see a client leave while its connection is suspended. These do. */
void exchange_watch_client(struct exchange *exchange, void (*on_gone)(struct exchange *exchange));
void exchange_unwatch_client(struct exchange *exchange);

#endif
