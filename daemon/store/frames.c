/* Walks the good frames of a segment file. */
#include "daemon/store/frames.h"

#include <unistd.h>

#include "daemon/store/format.h"
#include "daemon/store/summary.h"

enum {
    FILE_BYTES_MAX = 128 << 20, /* far more than a writer puts in one segment */
    CHECKSUM_FLAG = 4,          /* in the byte after the magic number */
};

void store_frames_open(struct store_frames *frames, int fd, uint64_t size)
{
    *frames = (struct store_frames){.zstd = ZSTD_createDCtx()};
    size = size < FILE_BYTES_MAX ? size : FILE_BYTES_MAX;
    vec_reserve(&frames->file, size + 1);
    ssize_t got = pread(fd, frames->file.items, size, 0);
    frames->file.count = got > 0 && frames->zstd ? (size_t)got : 0;
}

/* The frame's size in the file, or 0 if it is not good. */
static size_t inflate_frame(struct store_frames *frames, const uint8_t *start, size_t left)
{
    size_t size = ZSTD_findFrameCompressedSize(start, left);
    unsigned long long content_size = ZSTD_getFrameContentSize(start, left);
    if (ZSTD_isError(size) || content_size > STORE_FRAME_BYTES_MAX || !(start[4] & CHECKSUM_FLAG))
        return 0;
    vec_reserve(&frames->content, content_size + 1);
    uint8_t *content = frames->content.items;
    if (ZSTD_decompressDCtx(frames->zstd, content, content_size, start, size) != content_size)
        return 0;
    frames->entries = (struct bytes_reader){.at = content, .end = content + content_size};
    return size;
}

static bool read_head(struct store_frames *frames)
{
    uint64_t type;
    struct bytes_reader body;
    if (!store_entry_next(&frames->entries, &type, &body) || type != STORE_ENTRY_HEAD)
        return false;
    struct store_segment head = {0};
    store_summary_read(&body, &head);
    uint64_t length_ns = bytes_read_varint(&body);
    if (body.failed || length_ns > head.to_ns)
        return false;
    frames->head = head;
    frames->from_ns = head.to_ns - length_ns;
    return true;
}

bool store_frames_next(struct store_frames *frames)
{
    static const uint32_t magic = ZSTD_MAGICNUMBER;
    const uint8_t *expected = frames->file.items + frames->end;
    const uint8_t *end = frames->file.items + frames->file.count;

    for (const uint8_t *at = expected; (at = memmem(at, (size_t)(end - at), &magic, sizeof magic));
         at++) {
        size_t size = inflate_frame(frames, at, (size_t)(end - at));
        if (size && read_head(frames)) {
            frames->follows_damage = at != expected;
            frames->end = (size_t)(at - frames->file.items) + size;
            return true;
        }
    }
    return false;
}

void store_frames_close(struct store_frames *frames)
{
    ZSTD_freeDCtx(frames->zstd);
    vec_free(&frames->file);
    vec_free(&frames->content);
}
