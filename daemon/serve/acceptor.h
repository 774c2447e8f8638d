/* Admits connections, reads how each opens, and hands it to a recording or to control. */
#ifndef PROFD_SERVE_ACCEPTOR_H
#define PROFD_SERVE_ACCEPTOR_H

#include "daemon/serve/server.h"

int acceptor_open(struct server *server, struct acceptor **acceptor, struct error *error);

/* Takes at once the connections that are waiting, which the loop would reach only later. */
void acceptor_admit(struct acceptor *acceptor);

/* Admits those a last time, and then nobody. */
void acceptor_shut(struct acceptor *acceptor);

/* After every peer has been closed. Takes NULL. */
void acceptor_close(struct acceptor *acceptor);

#endif
