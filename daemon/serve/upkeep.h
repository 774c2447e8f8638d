/* Decides when binaries are kept and when retention runs. For the loop's thread. */
#ifndef PROFD_SERVE_UPKEEP_H
#define PROFD_SERVE_UPKEEP_H

#include "daemon/serve/server.h"

struct upkeep *upkeep_new(struct server *server);
void upkeep_close(struct upkeep *upkeep);

/* A recording's job has run, and read this many bytes. */
void upkeep_note_work(struct upkeep *upkeep, size_t bytes);

/* Something grew or ended. Does nothing for a daemon with no limits. */
void upkeep_request_retention(struct upkeep *upkeep);

/* Something was unpinned or deleted. Unused binaries go even where there are no limits. */
void upkeep_request_sweep(struct upkeep *upkeep);

#endif
