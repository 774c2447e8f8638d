/* The members of a FILE.profd. */
#include "daemon/store/archive.h"

#include <errno.h>
#include <stddef.h>
#include <sys/param.h>
#include <zlib.h>
#include <zstd.h>

#include "daemon/base/units.h"
#include "daemon/store/format.h"

/* A file may unpack to this many bytes, and that many times its own size. */
#define UNPACKED_BYTES_FREE (256ull << 20)
#define UNPACKED_TIMES 100

enum {
    META_BYTES_MAX = 1 << 20,
    PACKING_LEVEL = 6,
};

_Static_assert(sizeof(struct archive_head) == 32, "a head has no padding");

static uint32_t checksum_of(const struct archive_head *head)
{
    return (uint32_t)crc32_z(0, (const Bytef *)head, offsetof(struct archive_head, checksum));
}

struct archive_head archive_head_of(const struct archive_member *member)
{
    struct archive_head head = {.version = ARCHIVE_VERSION,
                                .kind = (uint16_t)member->kind,
                                .number = member->number,
                                .size = member->size,
                                .content_checksum =
                                    (uint32_t)crc32_z(0, member->bytes, member->size)};

    memcpy(head.magic, ARCHIVE_MAGIC, sizeof head.magic);
    head.checksum = checksum_of(&head);
    return head;
}

static bool read_head(const uint8_t *at, const uint8_t *end, struct archive_head *head)
{
    if ((size_t)(end - at) < sizeof *head)
        return false;
    memcpy(head, at, sizeof *head);
    return !memcmp(head->magic, ARCHIVE_MAGIC, sizeof head->magic) &&
           head->checksum == checksum_of(head);
}

/* The end, if there is none. */
static const uint8_t *find_head(const uint8_t *at, const uint8_t *end)
{
    struct archive_head head;

    for (; (at = memmem(at, (size_t)(end - at), ARCHIVE_MAGIC, sizeof head.magic)); at++)
        if (read_head(at, end, &head))
            return at;
    return end;
}

/* Its content ends where its head says, if the next head is there, and else at the next one. */
static struct archive_member read_member(const struct archive_head *head, const uint8_t *content,
                                         const uint8_t *end)
{
    struct archive_member member = {head->kind, head->number, content, head->size, false};
    struct archive_head next;

    if (head->size > (size_t)(end - content) || !read_head(content + head->size, end, &next))
        member.size = MIN(head->size, (size_t)(find_head(content, end) - content));
    member.whole =
        member.size == head->size && crc32_z(0, content, member.size) == head->content_checksum;
    return member;
}

/* A member whose head is damaged is told by how it starts. Its own checksums say what is whole. */
static void salvage(struct archive *archive, const uint8_t *at, const uint8_t *end)
{
    static const uint32_t magic = ZSTD_MAGICNUMBER;
    struct archive_head head;

    if ((size_t)(end - at) < sizeof head + sizeof magic)
        return;
    memcpy(&head, at, sizeof head);
    at += sizeof head;
    struct archive_member member = {.bytes = at, .size = (size_t)(end - at), .whole = true};
    if (memcmp(at, &magic, sizeof magic) == 0) {
        member.kind = ARCHIVE_SEGMENT;
        member.number =
            1 + (archive->members.count && vec_last(&archive->members)->kind == ARCHIVE_SEGMENT
                     ? vec_last(&archive->members)->number
                     : 0);
    } else if (*at == '{') {
        member.kind = ARCHIVE_META;
    } else {
        member.kind = head.kind == ARCHIVE_BINARY ? ARCHIVE_BINARY : ARCHIVE_NAMES;
    }
    vec_push(&archive->members, member);
}

/* By what each block says of itself, so that nothing is unpacked to find out. */
static uint64_t unpacked_segment_size(const struct archive_member *member)
{
    static const uint32_t magic = ZSTD_MAGICNUMBER;
    const uint8_t *end = member->bytes + member->size;
    uint64_t sum = 0;

    for (const uint8_t *at = member->bytes;
         (at = memmem(at, (size_t)(end - at), &magic, sizeof magic)); at++) {
        uint64_t size = ZSTD_getFrameContentSize(at, (size_t)(end - at));
        sum += size <= STORE_FRAME_BYTES_MAX ? size : 0;
    }
    return sum;
}

static int check_sizes(const struct archive *archive, size_t file_size, struct error *error)
{
    uint64_t limit = UNPACKED_BYTES_FREE + UNPACKED_TIMES * file_size, left = limit;

    vec_each (member, &archive->members) {
        struct archive_packed packed = {.size = member->size};
        if (member->kind == ARCHIVE_SEGMENT)
            packed.size = unpacked_segment_size(member);
        else if (member->whole && (member->kind == ARCHIVE_NAMES || member->kind == ARCHIVE_BINARY))
            archive_packed_read(member->bytes, member->size, &packed);
        uint64_t own_limit = member->kind == ARCHIVE_META    ? META_BYTES_MAX
                             : member->kind == ARCHIVE_NAMES ? ARCHIVE_NAMES_BYTES_MAX
                                                             : limit;
        if (packed.size > MIN(left, own_limit))
            return error_set(error, -EFBIG,
                             "unpacks past the limit of %s, which no recording needs; get the file "
                             "again from where it was made",
                             units_size_text(packed.size > own_limit ? own_limit : limit).text);
        left -= packed.size;
    }
    return 0;
}

int archive_parse(const uint8_t *bytes, size_t size, struct archive *archive, struct error *error)
{
    const uint8_t *end = bytes + size, *at = bytes;
    bool damaged = false, has_end = false;
    struct archive_head head;

    *archive = (struct archive){0};
    for (const uint8_t *found; !has_end && read_head(found = find_head(at, end), end, &head);) {
        if (head.version > ARCHIVE_VERSION)
            return error_set(error, -EPROTO,
                             "is in a later format (version %u); upgrade profd to read it",
                             head.version);
        if (archive->members.count >= ARCHIVE_MEMBERS_MAX)
            return error_set(
                error, -EFBIG,
                "has more than the limit of %d members; get the file again from where it was made",
                ARCHIVE_MEMBERS_MAX);
        salvage(archive, at, found);
        struct archive_member member = read_member(&head, found + sizeof head, end);
        has_end = head.kind == ARCHIVE_END;
        damaged |=
            found != at || !member.whole || (has_end && head.number != archive->members.count);
        vec_push(&archive->members, member);
        at = member.bytes + member.size;
    }
    archive->fault = !has_end ? "is cut short" : damaged || at != end ? "is damaged" : NULL;
    return check_sizes(archive, size, error);
}

void archive_pack(struct bytes *content, const char *id, const void *bytes, size_t size)
{
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(size);

    store_text_put(content, id);
    vec_reserve(content, room);
    if (zstd) {
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, PACKING_LEVEL);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
        size_t packed = ZSTD_compress2(zstd, content->items + content->count, room, bytes, size);
        content->count += ZSTD_isError(packed) ? 0 : packed;
    }
    ZSTD_freeCCtx(zstd);
}

bool archive_packed_read(const uint8_t *content, size_t size, struct archive_packed *packed)
{
    struct bytes_reader in = {.at = content, .end = content + size};
    uint64_t length = bytes_read_varint(&in);
    const uint8_t *id = bytes_read(&in, length);

    *packed = (struct archive_packed){.frame = in.at, .frame_size = (size_t)(in.end - in.at)};
    if (in.failed || !length || length >= sizeof packed->id)
        return false;
    memcpy(packed->id, id, length);
    uint64_t unpacked = ZSTD_getFrameContentSize(packed->frame, packed->frame_size);
    packed->size = unpacked < ZSTD_CONTENTSIZE_ERROR ? unpacked : 0;
    return packed->size && strspn(packed->id, "0123456789abcdef") == length;
}

bool archive_packed_inflate(const struct archive_packed *packed, void *into)
{
    return ZSTD_decompress(into, packed->size, packed->frame, packed->frame_size) == packed->size;
}
