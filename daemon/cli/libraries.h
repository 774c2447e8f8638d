/* Finds the libraries that were installed with this program, wherever that was. */
#ifndef PROFD_CLI_LIBRARIES_H
#define PROFD_CLI_LIBRARIES_H

#include "daemon/base/error.h"

#define LIBRARIES_PRELOAD "libprofd-preload.so"
#define LIBRARIES_ITT "libprofd-itt.so"

/* The absolute path, or NULL. */
char *libraries_find_new(const char *name, struct error *error);

#endif
