/* The socket at which `profd attach` finds a client, from both sides. */
#ifndef PROFD_API_WAKE_H
#define PROFD_API_WAKE_H

#include <stdbool.h>
#include <sys/types.h>

#include "schema/wake.h"

struct wake_socket {
    int listener, caller;
    bool has_asked;
};

/* -EADDRINUSE if another copy of the client in this process has it. */
int wake_listen(struct wake_socket *wake);
void wake_close(struct wake_socket *wake);

enum wake_event {
    WAKE_NOTHING,
    WAKE_REQUESTED,   /* answer it with wake_answer */
    WAKE_CALLER_LEFT, /* finish for the caller, then call wake_hang_up */
};
enum wake_event wake_check(struct wake_socket *wake, struct wake_request *request);
void wake_answer(struct wake_socket *wake, const struct wake_reply *reply);
void wake_hang_up(struct wake_socket *wake);

/* A connection to the client in another process, or -ECONNREFUSED if it has none. */
int wake_connect(pid_t pid);
/* Both wait for the client, for a few seconds at the most. */
int wake_ask(int connection, const struct wake_request *request, struct wake_reply *reply);
void wake_disconnect(int connection);

#endif
