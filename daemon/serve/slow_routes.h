/* The routes whose time and memory grow with a recording or a binary. A worker answers them. */
#ifndef PROFD_SERVE_SLOW_ROUTES_H
#define PROFD_SERVE_SLOW_ROUTES_H

#include "daemon/serve/reply.h"
#include "daemon/serve/request.h"

struct slow_task {
    const char *data;
    struct symbolizer *symbolizer;
    void (*say)(const char *line);
    struct request request;
    const char *body;
    size_t body_size;

    /* A route fills in the whole reply, or its head and then streams the content. */
    struct reply reply;
    int (*stream)(void *task, const void *bytes, size_t size);
};

bool slow_routes_has(enum route route);
int slow_routes_answer(struct slow_task *task, struct error *error);

#endif
