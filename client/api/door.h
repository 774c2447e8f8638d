/* The socket at which `profd attach` finds a client, from both sides. */
#ifndef PROFD_API_DOOR_H
#define PROFD_API_DOOR_H

#include <stdbool.h>
#include <sys/types.h>

#include "schema/wake.h"

struct door {
    int listener, visitor;
    bool has_asked;
};

/* -EADDRINUSE if another copy of the client in this process has it. */
int door_open(struct door *door);
void door_close(struct door *door);

enum door_news {
    DOOR_QUIET,
    DOOR_REQUEST, /* answer it with door_reply */
    DOOR_LEFT,    /* finish for the visitor, then call door_dismiss */
};
enum door_news door_check(struct door *door, struct wake_request *request);
void door_reply(struct door *door, const struct wake_reply *reply);
void door_dismiss(struct door *door);

/* A connection to the client in another process, or -ECONNREFUSED if it has none. */
int door_knock(pid_t pid);
/* Both wait for the client, for a few seconds at the most. */
int door_ask(int connection, const struct wake_request *request, struct wake_reply *reply);
void door_leave(int connection);

#endif
