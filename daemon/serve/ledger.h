/* Changes to what recordings there are and what keeps them. Safe in any thread and any process. */
#ifndef PROFD_SERVE_LEDGER_H
#define PROFD_SERVE_LEDGER_H

#include "daemon/store/catalog.h"

enum {
    LEDGER_TRIGGERS_MAX = 100
};

/* One holder for each data folder, so that retention never races a pin or a new recording. */
int ledger_lock(const char *data);
void ledger_unlock(int lock);

/* Creates the recording that a sampler names, unless it is there. Hold the lock. */
int ledger_enter(const char *data, const struct wire_hello *hello, struct error *error);

/* The rest take the lock themselves. */

/*
 * Adds the samples, losses, triggers and `keep` of `news` to the recording with its ID. Returns 1
 * if old triggers had to go.
 */
int ledger_add_news(const char *data, const struct store_meta *news, struct error *error);

/* Both take a prefix, as store_recording_find does, and fill in the whole ID. */
int ledger_pin(const char *data, const char *prefix, bool pinned, char id[WIRE_ID_SIZE],
               struct error *error);
int ledger_delete(const char *data, const char *prefix, char id[WIRE_ID_SIZE], struct error *error);

/*
 * In memory only. Past the limit, two neighbours that overlap become one, which names the longer
 * event. If none do, the oldest goes, and it returns true.
 */
bool ledger_add_trigger(struct store_meta *meta, const struct store_trigger *trigger);

#endif
