/* A growable run of bytes, and base-128 varints in and out of it. */
#ifndef PROFD_BASE_BYTES_H
#define PROFD_BASE_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "daemon/base/vec.h"

/* A vector: the vec_* macros apply. */
struct bytes {
    uint8_t *items;
    size_t count, capacity;
};

static inline void bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (!size)
        return;
    vec_reserve(bytes, size);
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

/* Removes the first size bytes. */
static inline void bytes_consume(struct bytes *bytes, size_t size)
{
    if (!size)
        return;
    bytes->count -= size;
    memmove(bytes->items, bytes->items + size, bytes->count);
}

static inline void bytes_append_varint(struct bytes *bytes, uint64_t value)
{
    vec_reserve(bytes, 10);
    for (; value >= 0x80; value >>= 7)
        bytes->items[bytes->count++] = (uint8_t)(value | 0x80);
    bytes->items[bytes->count++] = (uint8_t)value;
}

/* Reads bytes that are not trusted. After a read past the end, `failed` stays set. */
struct bytes_reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline uint64_t bytes_read_varint(struct bytes_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* The next size bytes, or NULL. */
static inline const uint8_t *bytes_read(struct bytes_reader *reader, uint64_t size)
{
    if (size > (uint64_t)(reader->end - reader->at)) {
        reader->failed = true;
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

#endif
