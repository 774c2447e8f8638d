/* Drives libmicrohttpd from the loop, and gives each request to a job or a worker. */
#ifndef PROFD_SERVE_HTTP_H
#define PROFD_SERVE_HTTP_H

#include "daemon/serve/server.h"

int http_open(struct server *server, struct http **http, struct error *error);

/* Gives up all requests, so that their jobs end soon. Takes NULL, as does the next. */
void http_stop(struct http *http);

/* Once no job is left. */
void http_close(struct http *http);

const char *http_page_url(const struct http *http);

#endif
