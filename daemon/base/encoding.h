/* The integer encodings of ELF and DWARF, read from bytes that are not trusted. */
#ifndef PROFD_BASE_ENCODING_H
#define PROFD_BASE_ENCODING_H

#include "daemon/base/bytes.h"

/* A reader from an offset to the end. It has failed already if the offset lies outside. */
static inline struct bytes_reader encoding_reader(const uint8_t *bytes, size_t size,
                                                  uint64_t offset)
{
    static const uint8_t nothing[1];
    if (!bytes || offset > size)
        return (struct bytes_reader){nothing, nothing, true};
    return (struct bytes_reader){bytes + offset, bytes + size, false};
}

/* The next size bytes, as a reader of their own. */
static inline struct bytes_reader encoding_block(struct bytes_reader *reader, uint64_t size)
{
    return encoding_reader(bytes_read(reader, size), size, 0);
}

static inline bool encoding_has_more(const struct bytes_reader *reader)
{
    return !reader->failed && reader->at < reader->end;
}

/* Little-endian, of 1 to 8 bytes. */
static inline uint64_t encoding_unsigned(struct bytes_reader *reader, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = bytes_read(reader, size);
    if (!reader->failed)
        memcpy(&value, bytes, size);
    return value;
}

static inline int64_t encoding_extend_sign(uint64_t value, size_t bits)
{
    return bits && bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

static inline int64_t encoding_signed(struct bytes_reader *reader, size_t size)
{
    return encoding_extend_sign(encoding_unsigned(reader, size), size * 8);
}

static inline int64_t encoding_signed_varint(struct bytes_reader *reader)
{
    const uint8_t *start = reader->at;
    uint64_t value = bytes_read_varint(reader);
    return encoding_extend_sign(value, (size_t)(reader->at - start) * 7);
}

#endif
