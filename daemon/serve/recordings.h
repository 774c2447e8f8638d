/* The live recordings: when each one's job runs, and when it ends. For the loop's thread. */
#ifndef PROFD_SERVE_RECORDINGS_H
#define PROFD_SERVE_RECORDINGS_H

#include <jansson.h>

#include "daemon/serve/peer.h"
#include "daemon/serve/recorder.h"

struct recordings_hooks {
    void (*on_progress)(struct server *server); /* one has got further, or has ended */
    void (*before_end)(struct server *server);  /* the last chance for peers to join one */
};

struct recordings *recordings_new(struct server *server, struct recordings_hooks hooks);
void recordings_free(struct recordings *recordings);

/* Takes a peer whose hello has come. False for a trace peer whose recording is not live. */
bool recordings_join(struct recordings *recordings, struct peer *peer);

/* Stores what the clients have sent so far, and ends every recording. */
void recordings_stop(struct recordings *recordings);

/* Of a live or a recently ended one; NULL for any other. Valid until the loop goes on. */
const struct recorder_state *recordings_state(const struct recordings *recordings, const char *id);

/* Someone waits for its end, so it will not linger for an exec. */
void recordings_hurry(struct recordings *recordings, const char *id);

/* Starts a round in which each one stores what it has been sent, and gives the round's number. */
uint64_t recordings_settle(struct recordings *recordings);
bool recordings_have_settled(const struct recordings *recordings, uint64_t round);

bool recordings_has_live(const struct recordings *recordings, const char *prefix);
size_t recordings_count_kept(const struct recordings *recordings);

/* {ID: why the disk refuses it}. */
json_t *recordings_troubles_new(const struct recordings *recordings);

#endif
