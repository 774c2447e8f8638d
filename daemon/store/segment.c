/* The files of one recording's log. */
#include "daemon/store/segment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/store/blocks.h"
#include "daemon/store/format.h"
#include "daemon/store/summary.h"

#define NAME_FORMAT "%08u.log"

struct store_segment_name store_segment_name(uint32_t number)
{
    struct store_segment_name name;
    snprintf(name.text, sizeof name.text, NAME_FORMAT, number);
    return name;
}

uint32_t store_segment_number(const char *name)
{
    uint32_t number = (uint32_t)strtoul(name, NULL, 10);
    return strcmp(name, store_segment_name(number).text) == 0 ? number : 0;
}

int store_segment_open(const char *folder, uint32_t number, int flags)
{
    char *path = memory_printf("%s/" NAME_FORMAT, folder, number);
    int fd = open(path, flags | O_CLOEXEC, 0600);
    int result = fd < 0 ? -errno : fd;
    free(path);
    return result;
}

bool store_segment_is_in_place(const char *folder, uint32_t number, int fd)
{
    char *path = memory_printf("%s/" NAME_FORMAT, folder, number);
    struct stat named, opened;
    bool same = !stat(path, &named) && !fstat(fd, &opened) && named.st_ino == opened.st_ino;
    free(path);
    return same;
}

int store_segment_delete(const char *folder, uint32_t number)
{
    char *path = memory_printf("%s/" NAME_FORMAT, folder, number);
    int result = unlink(path) ? -errno : 0;
    free(path);
    return result;
}

static int by_number(const void *left, const void *right)
{
    const struct store_segment *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

int store_segments_list(const char *folder, struct store_segments *segments)
{
    *segments = (struct store_segments){0};
    DIR *listing = opendir(folder);
    if (!listing)
        return -errno;
    for (struct dirent *entry; (entry = readdir(listing));) {
        uint32_t number = store_segment_number(entry->d_name);
        if (number)
            vec_push(segments, (struct store_segment){.number = number});
    }
    closedir(listing);
    vec_sort(segments, by_number);
    return 0;
}

static void find_binaries(struct bytes_reader *entries, struct intern *binaries)
{
    uint64_t type;
    for (struct bytes_reader body; store_entry_next(entries, &type, &body);) {
        if (type != STORE_ENTRY_ORIGIN)
            continue;
        bytes_read_varint(&body); /* number */
        if (bytes_read_varint(&body) != STORE_FRAME_NATIVE)
            continue;
        bytes_read(&body, bytes_read_varint(&body)); /* name */
        store_binary_read(&body, binaries);
    }
}

/* Without a trailer, the segment ends with its last good block. */
static void scan(int fd, struct store_segment *segment, struct intern *binaries)
{
    struct store_blocks blocks;
    store_blocks_open(&blocks, fd, segment->bytes);
    while (store_blocks_next(&blocks))
        if (binaries)
            find_binaries(&blocks.entries, binaries);
    blocks.head.number = segment->number;
    blocks.head.bytes = segment->bytes;
    blocks.head.block_bytes = blocks.end;
    *segment = blocks.head;
    store_blocks_close(&blocks);
}

int store_segment_read(int fd, struct store_segment *segment, struct intern *binaries)
{
    struct stat status;
    if (fstat(fd, &status))
        return -errno;
    segment->bytes = (uint64_t)status.st_size;
    segment->has_trailer = store_trailer_read(fd, segment, binaries);
    if (!segment->has_trailer)
        scan(fd, segment, binaries);
    return 0;
}

int store_segment_load(const char *folder, uint32_t number, struct store_segment *segment,
                       struct intern *binaries)
{
    *segment = (struct store_segment){.number = number};
    int fd = store_segment_open(folder, number, O_RDONLY);
    if (fd < 0)
        return fd;
    int result = store_segment_read(fd, segment, binaries);
    close(fd);
    return result;
}

int store_segments_load(const char *folder, struct store_segments *segments,
                        struct intern *binaries)
{
    int result = store_segments_list(folder, segments);
    size_t kept = 0;
    for (size_t i = 0; !result && i < segments->count; i++) {
        result =
            store_segment_load(folder, segments->items[i].number, &segments->items[kept], binaries);
        kept += !result;
        if (result == -ENOENT) /* retention has just deleted it */
            result = 0;
    }
    segments->count = kept;
    if (result)
        vec_free(segments);
    return result;
}
