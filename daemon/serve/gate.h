/* Admits connections, reads how each opens, and hands it to a recording or to control. */
#ifndef PROFD_SERVE_GATE_H
#define PROFD_SERVE_GATE_H

#include "daemon/serve/server.h"

int gate_open(struct server *server, struct gate **gate, struct error *error);

/* Takes at once the connections that are waiting, which the loop would reach only later. */
void gate_admit(struct gate *gate);

/* Admits those a last time, and then nobody. */
void gate_shut(struct gate *gate);

/* After every peer has been closed. Takes NULL. */
void gate_close(struct gate *gate);

#endif
