/* Asks the daemon on a socket one question, as schema/control.h has them. */
#ifndef PROFD_CLI_ASK_H
#define PROFD_CLI_ASK_H

#include <jansson.h>

#include "daemon/base/error.h"

/* Takes the request. -ECONNREFUSED if no daemon is there, -ETIMEDOUT if it is silent so long. */
int ask_daemon(const char *socket_path, json_t *request, int timeout_ms, json_t **reply,
               struct error *error);

#endif
