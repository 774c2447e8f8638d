/* The routes that stream a profile. Both run in a job. */
#ifndef PROFD_SERVE_DOWNLOAD_H
#define PROFD_SERVE_DOWNLOAD_H

#include "daemon/serve/exchange.h"

int download_profile(struct exchange *exchange, struct error *error);

/* Run once the seconds that were asked for have passed. */
int download_scrape(struct exchange *exchange, struct error *error);

#endif
