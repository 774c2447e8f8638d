/* The routes that read a few small files at most, and so are answered in the daemon. */
#ifndef PROFD_SERVE_ROUTES_H
#define PROFD_SERVE_ROUTES_H

#include "daemon/serve/exchange.h"

/* The job: fills in the exchange's reply. */
void routes_answer(void *exchange);

#endif
