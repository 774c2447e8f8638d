/*
 * A process that answers slow requests, one at a time, so that none can end the daemon or leave
 * memory in it. It is this program again, started afresh: a fork would inherit other threads'
 * locks.
 *
 * Its standard input is a packet socket. The daemon sends a struct request, with the body's file if
 * there is one, and gets a worker_report for each piece of the reply, the first with the spool.
 */
#ifndef PROFD_SERVE_WORKER_H
#define PROFD_SERVE_WORKER_H

#include "daemon/serve/reply.h"
#include "daemon/serve/serve.h"

/* Its argv[0], on which main must call worker_main. */
#define WORKER_NAME "profd-worker"

struct worker_report {
    struct reply_head head;
    uint64_t size; /* of the spool so far */
    bool done;
    bool broken; /* the spool ends too early */
};

/* Returns its pid. */
int worker_spawn(const struct serve_options *options, int *channel);

/* Returns the exit status, once the daemon has shut the socket. */
int worker_main(char **arguments, void (*say)(const char *line));

#endif
