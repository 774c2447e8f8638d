/* The daemon: takes recordings on a Unix socket, stores them, and serves them over HTTP. */
#ifndef PROFD_SERVE_SERVE_H
#define PROFD_SERVE_SERVE_H

#include "daemon/base/error.h"
#include "daemon/store/retention.h"
#include "daemon/symbolize/symbolize.h"

#define SERVE_DEFAULT_MAX_DISK (2ull << 30)
#define SERVE_DEFAULT_PIN_MARGIN_NS 5000000000ull

/* The strings and lists must outlive the server. */
struct serve_options {
    const char *socket_path;
    int inherited_socket; /* a descriptor that listens on socket_path already, or 0 */
    bool private_socket;  /* its name is unique, so it needs no lock */
    const char *data_folder;
    const char *preload; /* the library's path, for the page to show; may be NULL */
    bool hosted;         /* inside a command that may end at any time */

    bool http;
    const char *listen_address;       /* NULL for 127.0.0.1 */
    unsigned port;                    /* 0 for the one used last, or else a free one */
    const char *token_file;           /* NULL for a random token, kept in the data folder */
    const char *const *allowed_hosts; /* NULL-terminated, or NULL */
    struct symbolize_options symbols;

    struct retention_limits limits;
    uint64_t zone_trigger_ns, lock_trigger_ns; /* 0 for never */
    uint64_t memory_trigger_bytes;             /* likewise */
    uint64_t pin_margin_ns;                    /* on each side of a trigger */

    /* Takes one line for a person, which may hold a target's bytes. Called on any thread. */
    void (*say)(const char *line);
};

struct server;

/* Listens, and starts no thread. -EADDRINUSE only if another daemon has the socket. */
int serve_open(const struct serve_options *options, struct server **server, struct error *error);

/* Returns after serve_stop, once all is stored. The pool's threads inherit this one's mask. */
void serve_run(struct server *server);

/* Safe on any thread and in a signal handler. */
void serve_stop(struct server *server);

/* After serve_run has returned. */
void serve_close(struct server *server);

/* Ends with a slash. NULL without HTTP. */
const char *serve_page_url(const struct server *server);

#endif
