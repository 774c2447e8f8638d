/* One connection to the daemon's socket. */
#ifndef PROFD_SERVE_PEER_H
#define PROFD_SERVE_PEER_H

#include <stdbool.h>
#include <uv.h>

#include "daemon/base/bytes.h"
#include "daemon/base/error.h"
#include "schema/wire.h"

struct peer {
    int fd, pid;
    struct wire_hello hello; /* its role is 0 until it has come */
    struct bytes early;      /* read, and not yet handed on */
    VEC(int) descriptors;    /* likewise */

    /* For the loop's thread only. */
    uv_poll_t poll;
    int watched;
    void (*on_ready)(struct peer *peer);
    void *owner;
    unsigned *open_count;
    uint64_t deadline_ms;

    /* For its recording's job. */
    struct ingest_stream *stream;
    size_t turn_bytes;
    bool drained, ended;
};

/* Takes fd, even when it gives NULL. *open_count counts the peers that are open. */
struct peer *peer_new(uv_loop_t *loop, int fd, int pid, unsigned *open_count);
void peer_close(struct peer *peer);

/* Has on_ready called for these uv_poll_events; 0 for none. Free if nothing changes. */
void peer_watch(struct peer *peer, int events);

/*
 * Never blocks, and adds to `descriptors` those that came. Returns the size, 0 at the end,
 * -EAGAIN, or -EMFILE with an error if descriptors were lost.
 */
ssize_t peer_receive(struct peer *peer, void *buffer, size_t size, struct error *error);

/* For a small record. A peer that does not read what it is sent goes without. */
void peer_send(const struct peer *peer, const void *record, size_t size);

#endif
