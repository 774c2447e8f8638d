/* Gives slow requests to worker processes, which it starts and ends. For the loop's thread. */
#ifndef PROFD_SERVE_WORKER_POOL_H
#define PROFD_SERVE_WORKER_POOL_H

#include "daemon/serve/exchange.h"

/* on_reply is told that more of a reply is in its spool; `done` if that is all of it. */
struct worker_pool *worker_pool_new(struct server *server,
                                    void (*on_reply)(struct exchange *exchange, bool done));

/* Requests start in order. */
void worker_pool_submit(struct worker_pool *pool, struct exchange *exchange);

/* Forgets it at once, without a call of on_reply. False if it is not here. */
bool worker_pool_cancel(struct worker_pool *pool, struct exchange *exchange);

/* Once all are cancelled: ends the workers. Free the pool when the loop has run out. */
void worker_pool_stop(struct worker_pool *pool);
void worker_pool_free(struct worker_pool *pool);

#endif
