/* Answers the questions that commands ask over the socket. For the loop's thread. */
#ifndef PROFD_SERVE_CONTROL_H
#define PROFD_SERVE_CONTROL_H

#include <jansson.h>

#include "daemon/serve/peer.h"
#include "daemon/serve/server.h"

struct control *control_new(struct server *server);
void control_free(struct control *control);

/* Takes the peer and returns 1 once its early bytes hold a whole request; until then, 0. */
int control_take(struct control *control, struct peer *peer, struct error *error);

/* A recording has got further, so someone who waits may be answered now. */
void control_review(struct control *control);

/* For both ends. Reading returns 1 with a new object, or 0 if more bytes are needed. */
void control_record_write(struct bytes *out, unsigned type, const json_t *json);
int control_record_read(const struct bytes *in, unsigned type, size_t size_max, json_t **json,
                        struct error *error);

#endif
