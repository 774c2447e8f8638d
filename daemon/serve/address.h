/* Where HTTP is served: a port and a token, both of which outlast a restart. */
#ifndef PROFD_SERVE_ADDRESS_H
#define PROFD_SERVE_ADDRESS_H

#include "daemon/serve/server.h"

enum {
    ADDRESS_TOKEN_MAX = 128
};

struct address {
    int socket; /* listening */
    bool loopback;
    char token[ADDRESS_TOKEN_MAX + 1];
    char page_url[256];
};

int address_open(const struct server *server, struct address *address, struct error *error);

#endif
