/* Decides whether an HTTP request may be answered, and what it asks for. Touches nothing else. */
#ifndef PROFD_SERVE_REQUEST_H
#define PROFD_SERVE_REQUEST_H

#include "daemon/base/embedded.h"
#include "daemon/export/export.h"

enum route {
    ROUTE_ADD_SLASH,
    ROUTE_PREFLIGHT,
    ROUTE_FILE,
    ROUTE_CONFIG,
    ROUTE_LIST,
    ROUTE_ENTRY,
    ROUTE_DELETE,
    ROUTE_PIN,
    ROUTE_UNPIN,
    ROUTE_PROFILE,
    ROUTE_REPORT,
    ROUTE_STRIPS,
    ROUTE_SCRAPE,
    ROUTE_SCRAPE_HEAP,
    ROUTE_SYMBOLICATE,
    ROUTE_SOURCE,
    ROUTE_ASSEMBLY,
    ROUTE_COUNT
};

struct request_rules {
    const char *token;
    bool loopback; /* it listens there alone */
    const char *const *allowed_hosts;
    const char *viewer; /* its URL; may be NULL */
};

/* Each lookup gives NULL if there is no such thing. */
struct request_head {
    const char *method, *path;
    const char *(*header)(void *context, const char *name);
    const char *(*parameter)(void *context, const char *name);
    void *context;
};

struct request {
    enum route route;
    bool cors; /* also filled in when it is refused */
    const struct embedded *file;
    char id[WIRE_ID_SIZE]; /* a prefix; "" if the route has none */
    struct model_window window;
    enum export_format format;
    enum export_encoding encoding; /* the best that the client takes */
    bool download;
    size_t metric; /* its place in the table plus one, which a worker can use too; or 0 */
    uint64_t columns, threads, top, scrape_ns;
    bool waited; /* set by the caller, once the seconds of a scrape have passed */
};

/* Returns 0, or the HTTP status with which to refuse it. */
unsigned request_parse(const struct request_rules *rules, const struct request_head *head,
                       struct request *request, struct error *error);

#endif
