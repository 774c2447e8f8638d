/* Recordings as the JSON that `profd list` and the page show. Safe on any thread. */
#ifndef PROFD_SERVE_LISTING_H
#define PROFD_SERVE_LISTING_H

#include "daemon/store/catalog.h"

struct listing {
    const char *data;
    const char *page, *viewer; /* NULL while no daemon serves HTTP */
    json_t *troubles;          /* by ID; may be NULL */
    uint64_t verify_bytes;     /* how much more of the logs to read whole, in search of damage */
};

json_t *listing_entry_new(struct listing *listing, const struct store_meta *meta);

/* All of them, newest first. */
int listing_load(struct listing *listing, json_t **array, struct error *error);

#endif
