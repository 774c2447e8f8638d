/* Decides when binaries are kept and when retention runs. For the loop's thread. */
#ifndef PROFD_SERVE_MAINTENANCE_H
#define PROFD_SERVE_MAINTENANCE_H

#include "daemon/serve/server.h"

struct maintenance *maintenance_new(struct server *server);
void maintenance_close(struct maintenance *maintenance);

/* A recording's job has run, and read this many bytes. */
void maintenance_note_work(struct maintenance *maintenance, size_t bytes);

/* Something grew or ended. Does nothing for a daemon with no limits. */
void maintenance_request_retention(struct maintenance *maintenance);

/* Something was unpinned or deleted. Unused binaries go even where there are no limits. */
void maintenance_request_sweep(struct maintenance *maintenance);

#endif
