/* The state that the daemon's parts share. It belongs to the loop's thread unless marked. */
#ifndef PROFD_SERVE_SERVER_H
#define PROFD_SERVE_SERVER_H

#include <stdatomic.h>
#include <uv.h>

#include "daemon/serve/job_queue.h"
#include "daemon/serve/serve.h"

struct server {
    /* Fixed once it is open, and so safe on any thread. */
    struct serve_options options;
    struct binary_cache *cache;
    char *viewer_url;
    uv_async_t stop;

    /* The store_writers that this process has open. Changed in jobs, under the data lock. */
    atomic_uint open_writers;

    uv_loop_t loop;
    bool stopping;
    struct job_queue ingest_jobs;
    /* These take one thread each, and leave the rest of the pool to ingest. */
    struct job_queue maintenance_jobs, request_jobs;

    struct acceptor *acceptor;
    struct recordings *recordings;
    struct control *control;
    struct maintenance *maintenance;
    struct http *http; /* NULL without HTTP */
};

/* One line on the daemon's stderr. Safe on any thread. */
__attribute__((format(printf, 2, 3))) void server_say(const struct server *server,
                                                      const char *format, ...);

/* A uv_close_cb that frees the block in the handle's `data`. */
void server_free_handle_data(uv_handle_t *handle);

#endif
