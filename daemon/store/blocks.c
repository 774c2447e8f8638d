/* Walks the good blocks of a segment file. */
#include "daemon/store/blocks.h"

#include <unistd.h>

#include "daemon/store/format.h"
#include "daemon/store/summary.h"

enum {
    FILE_BYTES_MAX = 128 << 20, /* far more than a writer puts in one segment */
    CHECKSUM_FLAG = 4,          /* in the byte after the magic number */
};

void store_blocks_open(struct store_blocks *blocks, int fd, uint64_t size)
{
    *blocks = (struct store_blocks){.zstd = ZSTD_createDCtx()};
    size = size < FILE_BYTES_MAX ? size : FILE_BYTES_MAX;
    vec_reserve(&blocks->file, size + 1);
    ssize_t got = pread(fd, blocks->file.items, size, 0);
    blocks->file.count = got > 0 && blocks->zstd ? (size_t)got : 0;
}

/* The block's size in the file, or 0 if it is not good. */
static size_t inflate_block(struct store_blocks *blocks, const uint8_t *start, size_t left)
{
    size_t size = ZSTD_findFrameCompressedSize(start, left);
    unsigned long long content_size = ZSTD_getFrameContentSize(start, left);
    if (ZSTD_isError(size) || content_size > STORE_FRAME_BYTES_MAX || !(start[4] & CHECKSUM_FLAG))
        return 0;
    vec_reserve(&blocks->content, content_size + 1);
    uint8_t *content = blocks->content.items;
    if (ZSTD_decompressDCtx(blocks->zstd, content, content_size, start, size) != content_size)
        return 0;
    blocks->entries = (struct bytes_reader){.at = content, .end = content + content_size};
    return size;
}

static bool read_head(struct store_blocks *blocks)
{
    uint64_t type;
    struct bytes_reader body;
    if (!store_entry_next(&blocks->entries, &type, &body) || type != STORE_ENTRY_HEAD)
        return false;
    struct store_segment head = {0};
    store_summary_read(&body, &head);
    uint64_t length_ns = bytes_read_varint(&body);
    /* One that starts before the last ended is a copy, as a resumed download leaves. */
    if (body.failed || length_ns > head.to_ns || head.to_ns - length_ns < blocks->head.to_ns)
        return false;
    blocks->head = head;
    blocks->from_ns = head.to_ns - length_ns;
    return true;
}

bool store_blocks_next(struct store_blocks *blocks)
{
    static const uint32_t magic = ZSTD_MAGICNUMBER;
    const uint8_t *expected = blocks->file.items + blocks->end;
    const uint8_t *end = blocks->file.items + blocks->file.count;

    for (const uint8_t *at = expected; (at = memmem(at, (size_t)(end - at), &magic, sizeof magic));
         at++) {
        size_t size = inflate_block(blocks, at, (size_t)(end - at));
        if (size && read_head(blocks)) {
            blocks->follows_damage = at != expected;
            blocks->end = (size_t)(at - blocks->file.items) + size;
            return true;
        }
    }
    return false;
}

void store_blocks_close(struct store_blocks *blocks)
{
    ZSTD_freeDCtx(blocks->zstd);
    vec_free(&blocks->file);
    vec_free(&blocks->content);
}
