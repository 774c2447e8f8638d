/* Changes to what recordings there are and what keeps them. */
#include "daemon/store/update.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/store/retention.h"

int store_lock(const char *data)
{
    int lock = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (lock >= 0 && flock(lock, LOCK_EX) < 0 && errno == EINTR)
        continue;
    return lock;
}

void store_unlock(int lock)
{
    if (lock < 0)
        return;
    flock(lock, LOCK_UN); /* closing would not do it while a forked child has the descriptor */
    close(lock);
}

/* A writer that was killed left its log ahead of its meta. */
static void catch_up(const char *folder, struct store_meta *meta)
{
    struct store_segments segments;
    uint64_t samples = 0, lost = 0;

    store_segments_load(folder, &segments, NULL);
    vec_each (segment, &segments) {
        samples += segment->samples;
        lost += segment->lost;
    }
    vec_free(&segments);
    meta->samples = MAX(meta->samples, samples);
    meta->lost = MAX(meta->lost, lost);
}

int store_begin(const char *data, struct store_meta *meta, struct store_writer **writer,
                struct error *error)
{
    char *folder = store_recording_folder_new(data, meta->id);
    struct store_meta earlier;
    bool is_new = store_recording_load(data, meta->id, &earlier, error) < 0;

    if (!is_new) {
        *meta = earlier;
        catch_up(folder, meta);
    }
    meta->unfinished = true;
    int status = store_recording_make_folder(data, meta->id, error);
    if (status == 0 && (status = store_writer_open(folder, writer)) < 0)
        error_format(error, "cannot write in %s: %s", folder, strerror(-status));
    if (status == 0 && (status = store_recording_save(data, meta, error)) < 0)
        store_writer_close(*writer);
    if (status < 0) {
        rmdir(folder);
        store_meta_free(meta);
    }
    free(folder);
    return status;
}

int store_update(const char *data, struct store_meta *meta, struct error *error)
{
    struct store_meta stored;
    int lock = store_lock(data);

    int status = store_recording_load(data, meta->id, &stored, error);
    if (status == 0) {
        meta->pinned = stored.pinned;
        meta->keep |= stored.keep;
        meta->trimmed |= stored.trimmed;
        store_meta_free(&stored);
    }
    bool was_gone = status == -ENOENT;
    status = was_gone ? store_recording_create(data, meta, error)
                      : store_recording_save(data, meta, error);
    store_unlock(lock);
    return status < 0 ? status : was_gone;
}

int store_pin(const char *data, const char *typed, bool pinned, char id[WIRE_ID_SIZE],
              struct error *error)
{
    struct store_meta meta;
    int lock = store_lock(data);

    int status = store_recording_find(data, typed, &meta, error);
    if (status == 0) {
        memcpy(id, meta.id, sizeof meta.id);
        meta.pinned = pinned;
        status = store_recording_save(data, &meta, error);
        store_meta_free(&meta);
    }
    store_unlock(lock);
    return status < 0 ? status : store_recording_sync(data, id, error);
}

int store_delete(const char *data, const char *typed, char id[WIRE_ID_SIZE], struct error *error)
{
    struct store_meta meta;
    int lock = store_lock(data);

    int status = store_recording_find_one(data, typed, &meta, error);
    if (status == 0) {
        memcpy(id, meta.id, sizeof meta.id);
        status = store_recording_delete(data, id, error);
        store_meta_free(&meta);
    }
    store_unlock(lock);
    return status;
}

int store_discard(const char *data, const char *id, struct error *error)
{
    char deleted[WIRE_ID_SIZE];
    int status = store_delete(data, id, deleted, error);

    retention_sweep_binaries(data);
    return status;
}
