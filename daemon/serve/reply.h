/* An HTTP reply, as a route makes it: in the daemon, or in a worker. */
#ifndef PROFD_SERVE_REPLY_H
#define PROFD_SERVE_REPLY_H

#include <jansson.h>

#include "daemon/base/bytes.h"
#include "daemon/base/error.h"
#include "daemon/export/sink.h"

/* Holds no pointer, so that it can pass between processes. */
struct reply_head {
    unsigned status;
    enum export_encoding encoding;
    char media_type[48], file_name[160], tag[24]; /* each may be empty */
};

struct reply {
    enum export_encoding accepted; /* the best that the client takes */
    struct reply_head head;
    struct bytes content;
};

/* Each replaces the whole reply. */
void reply_set(struct reply *reply, const char *media_type, const void *bytes, size_t size);
void reply_set_json_take(struct reply *reply, json_t *json);
void reply_fail(struct reply *reply, unsigned status, const char *message);
void reply_fail_with(struct reply *reply, int code, const struct error *error);

#endif
