/* A segment's figures, in its blocks and in its trailer. */
#include "daemon/store/summary.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "daemon/store/format.h"

/* A trailer is a frame that zstd skips: opening, fields, closing. */
struct opening {
    uint32_t magic, size; /* of all that follows */
};
struct closing {
    uint32_t checksum, size; /* of the fields */
};

void store_summary_put(struct bytes *out, const struct store_segment *segment)
{
    bytes_append_varint(out, segment->version);
    bytes_append_varint(out, segment->run);
    bytes_append_varint(out, segment->from_ns);
    bytes_append_varint(out, segment->to_ns - segment->from_ns);
    bytes_append_varint(out, segment->from_ns - segment->earliest_ns);
    bytes_append_varint(out, segment->samples);
    bytes_append_varint(out, segment->lost);
}

void store_summary_read(struct bytes_reader *in, struct store_segment *segment)
{
    segment->version = (uint32_t)bytes_read_varint(in);
    segment->run = (uint32_t)bytes_read_varint(in);
    segment->from_ns = bytes_read_varint(in);
    segment->to_ns = store_end_ns(segment->from_ns, bytes_read_varint(in));
    uint64_t lead_ns = bytes_read_varint(in);
    segment->earliest_ns = lead_ns < segment->from_ns ? segment->from_ns - lead_ns : 0;
    segment->samples = bytes_read_varint(in);
    segment->lost = bytes_read_varint(in);
}

void store_binary_read(struct bytes_reader *in, struct intern *binaries)
{
    char *id = store_text_read_new(in);
    if (binaries && *id && !strchr(id, '/'))
        intern_add(binaries, id);
    free(id);
}

void store_trailer_put(struct bytes *out, const struct store_segment *segment,
                       const struct intern *binaries)
{
    struct bytes fields = {0};
    store_summary_put(&fields, segment);
    bytes_append_varint(&fields, binaries->texts.count);
    vec_each (id, &binaries->texts)
        store_text_put(&fields, *id);

    struct closing closing = {(uint32_t)crc32_z(0, fields.items, fields.count),
                              (uint32_t)fields.count};
    struct opening opening = {ZSTD_MAGIC_SKIPPABLE_START, closing.size + sizeof closing};
    bytes_append(out, &opening, sizeof opening);
    bytes_append(out, fields.items, fields.count);
    bytes_append(out, &closing, sizeof closing);
    vec_free(&fields);
}

static bool read_before(int fd, void *into, size_t size, uint64_t end)
{
    return size <= end && pread(fd, into, size, (off_t)(end - size)) == (ssize_t)size;
}

bool store_trailer_read(int fd, struct store_segment *segment, struct intern *binaries)
{
    struct closing closing;
    if (!read_before(fd, &closing, sizeof closing, segment->bytes) || !closing.size ||
        closing.size > STORE_FRAME_BYTES_MAX)
        return false;
    uint64_t size = sizeof(struct opening) + closing.size + sizeof closing;
    uint8_t *fields = memory_new(closing.size);
    bool whole = size <= segment->bytes &&
                 read_before(fd, fields, closing.size, segment->bytes - sizeof closing) &&
                 crc32_z(0, fields, closing.size) == closing.checksum;
    if (whole) {
        struct bytes_reader in = {.at = fields, .end = fields + closing.size};
        store_summary_read(&in, segment);
        segment->block_bytes = segment->bytes - size;
        for (uint64_t left = bytes_read_varint(&in); binaries && left && !in.failed; left--)
            store_binary_read(&in, binaries);
    }
    free(fields);
    return whole;
}
