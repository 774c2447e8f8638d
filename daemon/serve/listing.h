/* Recordings as the JSON that `profd list` and the page show. Safe on any thread. */
#ifndef PROFD_SERVE_LISTING_H
#define PROFD_SERVE_LISTING_H

#include "daemon/store/catalog.h"

struct listing {
    const char *data;
    const char *page, *viewer; /* NULL while no daemon serves HTTP */
    json_t *troubles;          /* by ID; may be NULL */
};

json_t *listing_entry_new(const struct listing *listing, const struct store_meta *meta);

/* All of them, newest first. */
int listing_load(const struct listing *listing, json_t **array, struct error *error);

#endif
