/* What each HTTP route answers. */
#ifndef PROFD_SERVE_ROUTES_H
#define PROFD_SERVE_ROUTES_H

#include "daemon/serve/exchange.h"

/* Where a route's job runs. */
struct job_queue *routes_queue(struct server *server, enum route route);

/* The job: fills in the exchange's reply. */
void routes_answer(void *exchange);

#endif
