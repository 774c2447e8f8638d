/* The data folder and the recordings in it. Needs no daemon; safe on any thread. */
#ifndef PROFD_STORE_CATALOG_H
#define PROFD_STORE_CATALOG_H

#include "daemon/base/error.h"
#include "daemon/store/meta.h"
#include "daemon/store/segment.h"

#define STORE_META_NAME "meta.json"
#define STORE_NAMES_SUFFIX ".names"

/* PROFD_DATA_DIR, else $XDG_STATE_HOME/profd, else ~/.local/state/profd. Makes nothing. */
int store_data_folder_new(char **data, struct error *error);
/* Makes it, with its parents, as 0700, and checks that recordings can be written there. */
int store_data_folder_make(const char *data, struct error *error);
/* Refuses one that has no room for even a short recording. */
int store_data_folder_check_room(const char *data, struct error *error);

/* What the files below a folder take on the disk. */
uint64_t store_folder_bytes(const char *folder);

char *store_binaries_folder_new(const char *data);
char *store_recording_folder_new(const char *data, const char *id);
/* In the folder of a recording: the saved names of one binary. */
char *store_names_path_new(const char *folder, const char *binary_id);

/* Reads no more than WIRE_ID_SIZE bytes. */
bool store_is_id(const char *text);

/* Makes the folder, with its parents, unless it is there. The second saves the meta too. */
int store_recording_make_folder(const char *data, const char *id, struct error *error);
int store_recording_create(const char *data, const struct store_meta *meta, struct error *error);

/* By its whole ID; -ENOENT if there is none. Free it with store_meta_free. */
int store_recording_load(const char *data, const char *id, struct store_meta *meta,
                         struct error *error);

/* Replaces meta.json in one step. Of two that save at once, the later wins. */
int store_recording_save(const char *data, const struct store_meta *meta, struct error *error);

/*
 * As a person types it: a unique prefix of the ID, in any case; a name, for the newest of that
 * name; "latest" or NULL for the newest of all. -ENOENT if none matches, -ENOTUNIQ if it is
 * ambiguous, -EINVAL if it is blank. Free it with store_meta_free.
 */
int store_recording_find(const char *data, const char *typed, struct store_meta *meta,
                         struct error *error);
/* The same for a change that cannot be undone: a name that several have is ambiguous. */
int store_recording_find_one(const char *data, const char *typed, struct store_meta *meta,
                             struct error *error);

/* -EBUSY while it is live. Its binaries stay in the cache until the next sweep. */
int store_recording_delete(const char *data, const char *id, struct error *error);

/* The size of its saved names, which the kept binaries may not give. */
uint64_t store_recording_names_bytes(const char *folder);

/* Returns once its files, and the binaries that it names, would outlast a power cut. */
int store_recording_sync(const char *data, const char *id, struct error *error);

struct store_catalog {
    struct store_meta *items;
    size_t count, capacity;
};

/* Newest first. A data folder that does not exist yet is empty. */
int store_catalog_load(const char *data, struct store_catalog *catalog, struct error *error);
void store_catalog_free(struct store_catalog *catalog);

#endif
