/* The members of a FILE.profd, which holds one recording. schema/file.md describes the format. */
#ifndef PROFD_STORE_ARCHIVE_H
#define PROFD_STORE_ARCHIVE_H

#include "daemon/base/bytes.h"
#include "daemon/base/error.h"
#include "daemon/binary/id.h"

#define ARCHIVE_MAGIC "\x89profd\r\n"

enum {
    ARCHIVE_VERSION = 1,
    ARCHIVE_MEMBERS_MAX = 100000,
    ARCHIVE_NAMES_BYTES_MAX = 64 << 20, /* of one binary, unpacked */
};

/* A number is never reused. */
enum archive_kind {
    ARCHIVE_META = 1,
    ARCHIVE_NAMES = 2,
    ARCHIVE_SEGMENT = 3,
    ARCHIVE_BINARY = 4,
    ARCHIVE_END = 5,
};

/* As it lies in the file, before each member's content. */
struct archive_head {
    char magic[8];
    uint16_t version, kind;
    uint32_t number;
    uint64_t size;
    uint32_t content_checksum, checksum;
};

struct archive_member {
    uint32_t kind, number;
    const uint8_t *bytes;
    size_t size;
    bool whole;
};

struct archive_head archive_head_of(const struct archive_member *member);

struct archive {
    VEC(struct archive_member) members;
    const char *fault; /* "is cut short", "is damaged", or NULL */
};

/*
 * Finds the members, which borrow the bytes, and steps over damage. Refuses a later version, and
 * what is past a limit. The error follows the file's name. Free the members whatever it returns.
 */
int archive_parse(const uint8_t *bytes, size_t size, struct archive *archive, struct error *error);

/* The content of NAMES and BINARY: the ID of a binary, and a zstd frame. */
struct archive_packed {
    char id[BINARY_ID_SIZE];
    const uint8_t *frame;
    size_t frame_size;
    uint64_t size; /* unpacked */
};

void archive_pack(struct bytes *content, const char *id, const void *bytes, size_t size);
bool archive_packed_read(const uint8_t *content, size_t size, struct archive_packed *packed);
/* Into packed->size bytes. */
bool archive_packed_inflate(const struct archive_packed *packed, void *into);

#endif
