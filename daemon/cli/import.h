/* For the commands that work on stored recordings alone. */
#ifndef PROFD_CLI_IMPORT_H
#define PROFD_CLI_IMPORT_H

#include "daemon/store/catalog.h"

/* As store_recording_find, but a FILE.profd is imported first, which it says. */
int import_or_find(const char *data, const char *typed, struct store_meta *meta,
                   struct error *error);

#endif
