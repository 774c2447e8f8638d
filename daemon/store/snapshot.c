/* Notes how far each segment of a log is committed. */
#include "daemon/store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/*
 * A day's log has more segments than a process has descriptors. The oldest are held open, since
 * retention takes those first; if a later one is deleted before it is read, the replay says so.
 */
enum {
    SEGMENTS_HELD_OPEN = 32
};

/* -ENODATA if nothing in it can be read. */
static int add_segment(struct store_snapshot *snapshot, uint32_t number, bool follows_damage)
{
    int fd = store_segment_open(snapshot->folder, number, O_RDONLY);
    if (fd < 0)
        return fd;
    struct store_snapshot_segment added = {
        .segment.number = number, .fd = -1, .follows_damage = follows_damage};
    int result = store_segment_read(fd, &added.segment, NULL);
    if (!result && added.segment.version != STORE_VERSION)
        result = added.segment.version ? -EPROTO : -ENODATA;
    if (!result && snapshot->segments.count < SEGMENTS_HELD_OPEN)
        added.fd = fd;
    else
        close(fd);
    if (!result)
        vec_push(&snapshot->segments, added);
    return result;
}

static int add_segments(struct store_snapshot *snapshot)
{
    struct store_segments listed;
    int result = store_segments_list(snapshot->folder, &listed);
    bool follows_damage = false;
    for (size_t i = 0; !result && i < listed.count; i++) {
        result = add_segment(snapshot, listed.items[i].number, follows_damage);
        follows_damage = result == -ENODATA;
        if (result == -ENODATA || result == -ENOENT)
            result = 0;
    }
    vec_free(&listed);
    return result;
}

int store_snapshot_open(const char *folder, struct store_snapshot **snapshot, struct error *error)
{
    *snapshot = memory_new(sizeof **snapshot);
    (*snapshot)->folder = memory_copy(folder, strlen(folder));
    int result = add_segments(*snapshot);
    if (!result)
        return 0;
    store_snapshot_close(*snapshot);
    *snapshot = NULL;
    if (result == -EPROTO)
        return error_set(error, result,
                         "the recording in %s is in a newer format; upgrade profd to read it",
                         folder);
    return error_set(error, result, "cannot read the recording in %s: %s", folder,
                     strerror(-result));
}

void store_snapshot_close(struct store_snapshot *snapshot)
{
    if (!snapshot)
        return;
    vec_each (each, &snapshot->segments)
        if (each->fd >= 0)
            close(each->fd);
    vec_free(&snapshot->segments);
    free(snapshot->folder);
    free(snapshot);
}

struct store_span store_snapshot_span(const struct store_snapshot *snapshot)
{
    struct store_span span = {snapshot->segments.count ? UINT64_MAX : 0, 0};
    vec_each (each, &snapshot->segments) {
        if (each->segment.from_ns < span.from_ns)
            span.from_ns = each->segment.from_ns;
        if (each->segment.to_ns > span.to_ns)
            span.to_ns = each->segment.to_ns;
    }
    return span;
}

struct store_segment store_snapshot_last(const struct store_snapshot *snapshot)
{
    return snapshot->segments.count ? vec_last(&snapshot->segments)->segment
                                    : (struct store_segment){0};
}
