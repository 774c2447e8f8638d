/* Changes to what recordings there are and what keeps them. Safe in any thread and any process. */
#ifndef PROFD_STORE_UPDATE_H
#define PROFD_STORE_UPDATE_H

#include "daemon/store/catalog.h"
#include "daemon/store/writer.h"

/* One holder for each data folder, so that retention never races a pin or a new recording. */
int store_lock(const char *data);
void store_unlock(int lock);

/*
 * Opens a writer on a recording, and marks that unfinished. `meta` describes a new one; if there is
 * one with its ID, it is replaced by that one's. Hold the lock.
 */
int store_begin(const char *data, struct store_meta *meta, struct store_writer **writer,
                struct error *error);

/* The rest take the lock themselves. */

/*
 * Saves the writer's meta, after adding to it what others may have changed. Returns 1 if the
 * recording's folder had been deleted, and is there again.
 */
int store_update(const char *data, struct store_meta *meta, struct error *error);

/* Both take what a person typed, as store_recording_find does, and fill in the whole ID. */
int store_pin(const char *data, const char *typed, bool pinned, char id[WIRE_ID_SIZE],
              struct error *error);
int store_delete(const char *data, const char *typed, char id[WIRE_ID_SIZE], struct error *error);

/* Deletes one that was made only for the moment, and the binaries that no other needs. */
int store_discard(const char *data, const char *id, struct error *error);

#endif
