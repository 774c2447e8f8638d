/* Opens the file behind a mapping, wherever it can still be had. */
#include "client/code/files.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "client/os/arithmetic.h"

enum {
    SEGMENTS_MAX = 32
};

/* Keeps fd only if it is the very file that was mapped. */
static int if_mapped(int fd, const struct os_mapping *mapping, struct stat *about)
{
    if (fd >= 0 &&
        (fstat(fd, about) < 0 || !S_ISREG(about->st_mode) || about->st_ino != mapping->inode))
        os_close(&fd);
    return fd;
}

struct search {
    pid_t tid;
    int folder, found;
    const struct os_mapping *mapping;
    struct stat *about;
};

static bool is_elf(int fd)
{
    char magic[SELFMAG];
    return pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* The link is read first, since to open or even stat some files has effects, or can hang. */
static void try_descriptor(void *context, pid_t number)
{
    struct search *search = context;
    char name[16], target[256];

    if (search->found >= 0)
        return;
    snprintf(name, sizeof name, "%d", number);
    ssize_t length = readlinkat(search->folder, name, target, sizeof target);
    size_t compared = least(strlen(search->mapping->path), sizeof target);
    if (length < (ssize_t)compared || memcmp(target, search->mapping->path, compared) != 0 ||
        fstatat(search->folder, name, search->about, 0) < 0 || !S_ISREG(search->about->st_mode))
        return;
    search->found =
        if_mapped(os_open("/proc/%d/fd/%d", search->tid, number), search->mapping, search->about);
}

/* A library that came from a memfd, or from a file that is deleted, may still be open there. */
static int open_held(pid_t tid, const struct os_mapping *mapping, struct stat *about)
{
    struct search search = {tid, os_open("/proc/%d/fd", tid), -1, mapping, about};

    if (search.folder >= 0)
        os_each_number(search.folder, try_descriptor, &search);
    os_close(&search.folder);
    if (search.found >= 0 && !is_elf(search.found))
        os_close(&search.found);
    return search.found;
}

int code_file_open(pid_t tid, const struct os_mapping *mapping, struct stat *about)
{
    int fd = if_mapped(os_open("/proc/%d/root%s", tid, mapping->path), mapping, about);
    /* The process may have ended already, or have changed its root since. */
    if (fd < 0)
        fd = if_mapped(os_open("%s", mapping->path), mapping, about);
    /* These two outlive the file's name. Only root may open the second. */
    if (fd < 0)
        fd = if_mapped(os_open("/proc/%d/exe", tid), mapping, about);
    if (fd < 0)
        fd = if_mapped(
            os_open("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, mapping->start, mapping->end),
            mapping, about);
    return fd < 0 ? open_held(tid, mapping, about) : fd;
}

static size_t read_segments(int fd, Elf64_Phdr segments[SEGMENTS_MAX])
{
    Elf64_Ehdr header;

    if (!is_elf(fd) || pread(fd, &header, sizeof header, 0) != sizeof header ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    ssize_t size = pread(fd, segments, least(header.e_phnum, SEGMENTS_MAX) * sizeof *segments,
                         (off_t)header.e_phoff);
    return size > 0 ? (size_t)size / sizeof *segments : 0;
}

bool code_file_locate_text(pid_t tid, const struct os_mapping *header,
                           const struct os_mapping *moved, uint64_t *offset)
{
    Elf64_Phdr segments[SEGMENTS_MAX];
    struct stat about;
    int fd = code_file_open(tid, header, &about);
    size_t count = fd < 0 ? 0 : read_segments(fd, segments);
    uint64_t page = (uint64_t)getpagesize(), bias = header->start;

    os_close(&fd);
    for (const Elf64_Phdr *at = segments; at < segments + count; at++) {
        if (at->p_type == PT_LOAD && !at->p_offset)
            bias = header->start - at->p_vaddr;
        uint64_t start = bias + at->p_vaddr;
        if (at->p_type == PT_LOAD && at->p_flags & PF_X && moved->start >= start - start % page &&
            moved->start < start + at->p_filesz) {
            *offset = at->p_offset + moved->start - start;
            return true;
        }
    }
    return false;
}
