/* Puts sealed blocks on the disk. */
#include "daemon/store/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "daemon/store/format.h"
#include "daemon/store/summary.h"
#include "daemon/store/writer.h"

/*
 * Unlike flock, this kind of lock can be asked about without being taken. It is taken anew for each
 * segment, since the folder may have been deleted and made again.
 */
static int lock_folder(struct store_appender *appender)
{
    int fd = open(appender->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}) ? -errno : 0;
    if (appender->folder_fd >= 0)
        close(appender->folder_fd);
    appender->folder_fd = fd;
    return result;
}

bool store_writer_exists(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    bool locked = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(fd);
    return locked;
}

int store_appender_open(struct store_appender *appender, const char *folder)
{
    *appender = (struct store_appender){.folder = memory_copy(folder, strlen(folder)),
                                        .folder_fd = -1,
                                        .fd = -1,
                                        .zstd = ZSTD_createCCtx()};
    if (!appender->zstd)
        return -ENOMEM;
    ZSTD_CCtx_setParameter(appender->zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(appender->zstd, ZSTD_c_checksumFlag, 1);

    struct store_segments older;
    int result = store_segments_list(folder, &older);
    uint32_t number = older.count ? vec_last(&older)->number + 1 : 1;
    vec_free(&older);
    appender->segment =
        (struct store_segment){.number = number, .version = STORE_VERSION, .run = number};
    return result ? result : lock_folder(appender);
}

static int write_at(int fd, const struct bytes *bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes->count;) {
        ssize_t wrote =
            pwrite(fd, bytes->items + done, bytes->count - done, (off_t)(offset + done));
        if (wrote < 0 && errno != EINTR)
            return -errno;
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return 0;
}

/* Leaves the block alone in `out`. */
static int compress_block(struct store_appender *appender, const struct bytes *entries,
                          uint64_t from_ns)
{
    struct bytes *content = &appender->content, *out = &appender->out;
    content->count = out->count = 0;
    store_summary_put(out, &appender->segment);
    bytes_append_varint(out, appender->segment.to_ns - from_ns);
    store_entry_put(content, STORE_ENTRY_HEAD, out);
    bytes_append(content, entries->items, entries->count);
    if (content->count > STORE_FRAME_BYTES_MAX)
        return -EFBIG;

    vec_reserve(out, ZSTD_compressBound(content->count));
    size_t size =
        ZSTD_compress2(appender->zstd, out->items, out->capacity, content->items, content->count);
    if (ZSTD_isError(size))
        return -ENOMEM;
    out->count = size;
    return 0;
}

/* If even this fails, readers find the segment's end by its blocks. */
static void restore_trailer(struct store_appender *appender)
{
    const struct store_segment *segment = &appender->segment;
    if (ftruncate(appender->fd, (off_t)segment->bytes) == 0)
        write_at(appender->fd, &appender->trailer, segment->block_bytes);
}

/* -ENOENT if the file or its folder was deleted: what is written there would be lost unseen. */
static int find_file(struct store_appender *appender)
{
    uint32_t number = appender->segment.number;

    if (appender->fd >= 0)
        return store_segment_is_in_place(appender->folder, number, appender->fd) ? 0 : -ENOENT;
    int fd = lock_folder(appender)
                 ?: store_segment_open(appender->folder, number, O_WRONLY | O_CREAT | O_EXCL);
    appender->fd = fd < 0 ? -1 : fd;
    return fd < 0 ? fd : 0;
}

int store_appender_write(struct store_appender *appender, const struct bytes *entries,
                         uint64_t from_ns)
{
    struct store_segment *segment = &appender->segment;
    struct bytes *out = &appender->out;
    int result = compress_block(appender, entries, from_ns) ?: find_file(appender);
    if (result)
        return result;

    size_t block_size = out->count;
    store_trailer_put(out, segment, &appender->binaries);
    result = write_at(appender->fd, out, segment->block_bytes);
    if (result) {
        restore_trailer(appender);
        return result;
    }
    segment->bytes = segment->block_bytes + out->count;
    segment->block_bytes += block_size;
    appender->trailer.count = 0;
    bytes_append(&appender->trailer, out->items + block_size, out->count - block_size);
    return 0;
}

void store_appender_end_segment(struct store_appender *appender, uint64_t time_ns)
{
    struct store_segment *segment = &appender->segment;
    if (appender->fd >= 0) {
        close(appender->fd);
        if (segment->block_bytes)
            segment->number++;
        else
            store_segment_delete(appender->folder, segment->number);
    }
    appender->fd = -1;
    appender->trailer.count = 0;
    intern_free(&appender->binaries);
    *segment = (struct store_segment){.number = segment->number,
                                      .version = STORE_VERSION,
                                      .run = segment->run,
                                      .from_ns = time_ns,
                                      .to_ns = time_ns,
                                      .earliest_ns = time_ns};
}

void store_appender_close(struct store_appender *appender)
{
    store_appender_end_segment(appender, 0);
    if (appender->folder_fd >= 0)
        close(appender->folder_fd);
    ZSTD_freeCCtx(appender->zstd);
    vec_free(&appender->content);
    vec_free(&appender->out);
    vec_free(&appender->trailer);
    free(appender->folder);
}
