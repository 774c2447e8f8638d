/* What the commands that start a daemon, or read its folder, have in common. */
#ifndef PROFD_CLI_PLACES_H
#define PROFD_CLI_PLACES_H

#include "daemon/serve/serve.h"

/* All absolute, so that they mean the same to a child that changes its folder. */
struct cli_places {
    char *socket, *data;
    char *preload; /* the library; NULL if it is not installed */
};

/* From the environment. socket, unless NULL, is taken in place of PROFD_SOCKET. */
int cli_places_find(struct cli_places *places, const char *socket, struct error *error);
void cli_places_free(struct cli_places *places);

/* The defaults, with messages on stderr. They borrow from the places. */
struct serve_options cli_serve_options(const struct cli_places *places);

#endif
