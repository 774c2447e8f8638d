/* Tells the daemon of executable mappings, and passes it the file behind each. */
#include "client/code/mappings.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/code/files.h"
#include "client/code/image.h"
#include "client/os/arithmetic.h"

#define DELETED " (deleted)"
#define TEXT_BYTES_MAX (4ull << 30)

enum {
    HEADER_PATH_BYTES = 512
};

static unsigned interpreter_named(const char *name)
{
    name += strncmp(name, "lib", 3) == 0 ? 3 : 0;
    return strncmp(name, "python", 6) == 0 ? MAPPINGS_PYTHON
           : strncmp(name, "ruby", 4) == 0 ? MAPPINGS_RUBY
                                           : 0;
}

static uint64_t hash_of(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    const uint64_t parts[] = {a, b, c, d};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        hash = (hash ^ parts[i]) * 0x9e3779b97f4a7c15ull;
        hash ^= hash >> 32;
    }
    return hash | 1ull << 63;
}

/* Not fnmatch, which allocates in a UTF-8 locale: that would cost a host an arena of 64 MiB. */
static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_jitdump(const char *path)
{
    const char *name = strrchr(path, '/'), *ending = strrchr(path, '.');

    return name && ending && starts_with(name, "/jit-") && strspn(name + 5, "0123456789") &&
           strcmp(ending, ".dump") == 0;
}

static uint64_t hash_of_file(const struct stat *about)
{
    return hash_of(about->st_dev, about->st_ino, (uint64_t)about->st_ctim.tv_sec,
                   (uint64_t)about->st_ctim.tv_nsec);
}

/* Its number if it has been sent, or else 0. A way through /proc takes several times as long. */
static uint32_t find_sent_file(const struct mapped_files *files, const struct os_mapping *mapping)
{
    struct stat about;

    if (!mapping->inode || stat(mapping->path, &about) < 0 || about.st_dev != mapping->device ||
        about.st_ino != mapping->inode)
        return 0;
    uint64_t hash = hash_of_file(&about);
    return files->hashes[hash % MAPPED_FILE_SLOTS] == hash ? hash % MAPPED_FILE_SLOTS + 1 : 0;
}

/* The number under which the daemon has the mapping's file, or 0. */
static uint32_t send_file(struct mappings *mappings, pid_t tid, const struct os_mapping *mapping)
{
    struct mapped_files *files = mappings->files;
    struct stat about = {0};
    int fd = mapping->inode ? code_file_open(tid, mapping, &about) : -1;

    if (is_jitdump(mapping->path)) {
        jit_files_take_dump(&mappings->jit, fd);
        return 0;
    }
    uint64_t hash = fd >= 0 ? hash_of_file(&about)
                            : hash_of(mapping->inode, mapping->end - mapping->start,
                                      mapping->inode ? mapping->start : 0, mapping->offset);
    uint32_t slot = (uint32_t)(hash % MAPPED_FILE_SLOTS);
    if (files->hashes[slot] == hash) {
        os_close(&fd);
        return slot + 1;
    }
    if (fd < 0)
        fd = image_from_memory(tid, mapping, files->scratch);
    if (fd < 0 || !stream_put_file(files->stream, slot + 1, fd))
        return 0;
    files->hashes[slot] = hash;
    return slot + 1;
}

static void send_mapping(struct mappings *mappings, pid_t tid, const struct os_mapping *mapping)
{
    struct wire_map map = {.pid = (uint32_t)mappings->jit.pid,
                           .start = mapping->start,
                           .size = mapping->end - mapping->start,
                           .file_offset = mapping->offset};
    size_t length = strlen(mapping->path);
    char path[PATH_MAX];

    if (!map.size || strcmp(mapping->path, "[vsyscall]") == 0)
        return;
    if (mapping->inode || strcmp(mapping->path, "[vdso]") == 0)
        map.file = find_sent_file(mappings->files, mapping) ?: send_file(mappings, tid, mapping);
    mappings->interpreters |= interpreter_named(basename(mapping->path));
    mappings->jit.has_generated_code |= !map.file;
    if (map.file && mappings->text_count < MAPPED_TEXTS_MAX) {
        mappings->texts[mappings->text_count].start = mapping->start;
        mappings->texts[mappings->text_count++].end = mapping->end;
    }

    if (length >= strlen(DELETED) && strcmp(mapping->path + length - strlen(DELETED), DELETED) == 0)
        length -= strlen(DELETED);
    if (strcmp(mapping->path, "//anon") == 0)
        length = 0;
    length = least(length, sizeof path - 1);
    memcpy(path, mapping->path, length);
    path[length] = 0;
    stream_put_vital(mappings->files->stream, WIRE_MAP, &map, sizeof map, path);
}

/* Shared and huge pages have an inode, though they have no file. */
static bool is_anonymous(const struct os_mapping *mapping)
{
    return mapping->inode ? starts_with(mapping->path, "/anon_hugepage") ||
                                starts_with(mapping->path, "/dev/zero")
                          : strcmp(mapping->path, "[vdso]") != 0;
}

static bool replaces_text(const struct mappings *mappings, const struct os_mapping *mapping)
{
    for (size_t i = 0; i < mappings->text_count; i++)
        if (mapping->start < mappings->texts[i].end && mapping->end > mappings->texts[i].start)
            return true;
    return false;
}

void mappings_add(struct mappings *mappings, pid_t tid, const struct os_mapping *mapping)
{
    send_mapping(mappings, tid, mapping);
    /* Only a scan can tell whether that file is still loaded, and so whose text this is. */
    if (is_anonymous(mapping) && replaces_text(mappings, mapping)) {
        mappings_forget(mappings);
        mappings_scan(mappings, tid);
    }
}

struct scan {
    struct os_mapping header; /* the last one so far that maps the start of a file */
    char header_path[HEADER_PATH_BYTES];
    struct mappings *mappings;
    pid_t tid;
    bool has_any;
    uint32_t present[MAPPING_SLOTS];
};

/* The place of a hash in a table of them, or of a free one; NULL if it is crowded there. */
static uint32_t *place_of(uint32_t *table, uint32_t hash)
{
    for (uint32_t probe = 0; probe < 16; probe++) {
        uint32_t *place = &table[(hash + probe) % MAPPING_SLOTS];
        if (!*place || *place == hash)
            return place;
    }
    return NULL;
}

static void send_found(struct scan *scan, const struct os_mapping *mapping)
{
    struct os_mapping text = scan->header;

    if (is_anonymous(mapping) && text.inode && mapping->start - text.start < TEXT_BYTES_MAX &&
        code_file_locate_text(scan->tid, &scan->header, mapping, &text.offset)) {
        text.start = mapping->start;
        text.end = mapping->end;
        mapping = &text;
    }
    send_mapping(scan->mappings, scan->tid, mapping);
}

static uint32_t hash_of_mapping(const struct os_mapping *mapping)
{
    return (uint32_t)hash_of(mapping->start, mapping->end, mapping->offset, mapping->inode) |
           1u << 31;
}

static void visit(void *context, const struct os_mapping *mapping)
{
    struct scan *scan = context;
    if (mapping->inode && !mapping->offset && !is_anonymous(mapping)) {
        scan->header = *mapping;
        scan->header.path = scan->header_path;
        snprintf(scan->header_path, sizeof scan->header_path, "%s", mapping->path);
    }
    if (!mapping->executable)
        return;
    uint32_t hash = hash_of_mapping(mapping);
    const uint32_t *before = place_of(scan->mappings->sent, hash);
    uint32_t *now = place_of(scan->present, hash);

    scan->has_any = true;
    if (now)
        *now = hash;
    if (!before || !*before)
        send_found(scan, mapping);
}

bool mappings_scan(struct mappings *mappings, pid_t tid)
{
    struct scan scan = {.mappings = mappings, .tid = tid};
    os_each_mapping(tid, visit, &scan);
    if (scan.has_any)
        memcpy(mappings->sent, scan.present, sizeof scan.present);
    mappings->needs_scan = false;
    return scan.has_any;
}

static void send_if_new(struct mappings *mappings, pid_t tid, const struct os_mapping *mapping)
{
    uint32_t hash = hash_of_mapping(mapping), *sent = place_of(mappings->sent, hash);

    if (sent && *sent)
        return;
    if (sent)
        *sent = hash;
    send_mapping(mappings, tid, mapping);
}

void mappings_add_listed(struct mappings *mappings, pid_t tid, const char *text, size_t size)
{
    char line[2 * PATH_MAX];
    struct os_mapping mapping;

    for (const char *stop, *end = text + size; (stop = memchr(text, '\n', (size_t)(end - text)));
         text = stop + 1) {
        snprintf(line, sizeof line, "%.*s", (int)(stop - text), text);
        if (os_parse_mapping(line, &mapping) && mapping.executable && !is_anonymous(&mapping) &&
            mapping.end > mapping.start)
            send_if_new(mappings, tid, &mapping);
    }
}

void mappings_forget(struct mappings *mappings)
{
    memset(mappings->sent, 0, sizeof mappings->sent);
    mappings->text_count = 0;
    mappings->needs_scan = true;
}
