/* Follows the perf map and jitdump files in which a runtime names its generated code. */
#include "client/code/jit_files.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/proc.h"

#define LOOK_EVERY_NS (20 * OS_MS)
#define LAST_PATIENCE_NS (2 * OS_SECOND)

enum {
    PART_BYTES = 32 << 10
};

/* A file from an earlier process with this pid, or from another user, would give wrong names. */
static bool belongs_to(const struct jit_files *files, int fd)
{
    struct os_task_stat task;
    struct stat file;
    uint64_t age_ns = os_now_ns() - files->start_ns;

    if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || (geteuid() && file.st_uid != geteuid()))
        return false;
    if (os_task_stat(files->pid, files->pid, &task) == 0)
        age_ns = excess(os_clock_ns(CLOCK_BOOTTIME), os_clock_ticks_ns(task.start_ticks));
    return (uint64_t)(file.st_mtime + 2) * OS_SECOND + age_ns >= os_clock_ns(CLOCK_REALTIME);
}

static bool is_deleted(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && !file.st_nlink;
}

/* A map that was deleted stays open, until another takes its name. */
static void open_perf_map(struct jit_files *files, pid_t tid)
{
    if (files->perf_map.fd >= 0 && !is_deleted(files->perf_map.fd))
        return;
    int fd = tid ? os_open("/proc/%d/root/tmp/perf-%d.map", tid, files->inner_pid)
                 : os_open("/tmp/perf-%d.map", files->pid);
    if (fd < 0 || !belongs_to(files, fd)) {
        os_close(&fd);
        return;
    }
    os_close(&files->perf_map.fd);
    files->perf_map = (struct jit_file){.fd = fd};
}

static size_t ending_bytes(const struct jit_file *file)
{
    return least(file->offset, JIT_FILE_ENDING_BYTES);
}

/* Some runtimes write their whole map anew. Then it no longer holds what was last read from it. */
static bool was_rewritten(const struct jit_file *file)
{
    char ending[JIT_FILE_ENDING_BYTES];
    size_t size = ending_bytes(file);

    return size && (pread(file->fd, ending, size, (off_t)(file->offset - size)) != (ssize_t)size ||
                    memcmp(ending, file->ending, size) != 0);
}

static void advance(struct jit_file *file, const char *bytes, size_t size)
{
    size_t added = least(size, JIT_FILE_ENDING_BYTES), before = ending_bytes(file);

    file->offset += size;
    size_t kept = ending_bytes(file) - added;
    memmove(file->ending, file->ending + before - kept, kept);
    memcpy(file->ending + kept, bytes + size - added, added);
}

/* Leaves most of the buffer to samples: a large file goes over several steps. */
static void follow(struct stream *stream, pid_t pid, struct jit_file *file,
                   enum wire_jit_format format, uint64_t time_ns)
{
    bool is_map = format == WIRE_JIT_PERF_MAP;
    struct wire_jit *part;

    if (file->fd >= 0 && is_map && was_rewritten(file))
        file->offset = 0;
    while (file->fd >= 0 && stream_backlog(stream) < stream->capacity / 4 &&
           (part = stream_reserve(stream, STREAM_DROPPABLE, sizeof *part + PART_BYTES))) {
        ssize_t size = pread(file->fd, part + 1, PART_BYTES, (off_t)file->offset);
        if (size <= 0)
            break;
        *part = (struct wire_jit){.time_ns = time_ns,
                                  .pid = (uint32_t)pid,
                                  .format = format,
                                  .size = (uint32_t)size,
                                  .flags = is_map && !file->offset ? WIRE_JIT_FIRST_BYTES : 0};
        advance(file, (const char *)(part + 1), (size_t)size);
        stream_commit(stream, WIRE_JIT, sizeof *part, (size_t)size);
        if (size < PART_BYTES)
            break;
        stream_flush(stream);
    }
}

static bool has_more(const struct jit_file *file)
{
    char byte;
    return file->fd >= 0 && pread(file->fd, &byte, 1, (off_t)file->offset) == 1;
}

/* A runtime may write a large map as it exits. Only a sampler outside can wait for the daemon. */
static void finish(struct stream *stream, pid_t pid, struct jit_file *file,
                   enum wire_jit_format format, uint64_t time_ns)
{
    uint64_t deadline_ns = os_now_ns() + (pid == getpid() ? 0 : LAST_PATIENCE_NS);

    while (has_more(file) && stream->socket >= 0 && os_now_ns() < deadline_ns) {
        stream_drain(stream, LOOK_EVERY_NS);
        follow(stream, pid, file, format, time_ns);
    }
    if (has_more(file))
        stream_warn(
            stream,
            "process %d ended before all the names of its generated code were read, so some "
            "frames are [unknown]; record it for longer",
            pid);
}

void jit_files_begin(struct jit_files *files, pid_t pid, pid_t inner_pid, uint64_t start_ns)
{
    *files = (struct jit_files){
        .pid = pid, .inner_pid = inner_pid, .start_ns = start_ns, .perf_map.fd = -1, .dump.fd = -1};
}

void jit_files_take_dump(struct jit_files *files, int fd)
{
    if (files->dump.fd < 0)
        files->dump = (struct jit_file){.fd = fd};
    else
        os_close(&fd);
}

void jit_files_follow(struct jit_files *files, struct stream *stream, pid_t tid, uint64_t time_ns,
                      bool last)
{
    if (files->has_generated_code && (last || time_ns >= files->perf_map_due_ns)) {
        open_perf_map(files, tid);
        files->perf_map_due_ns = time_ns + LOOK_EVERY_NS;
    }
    follow(stream, files->pid, &files->perf_map, WIRE_JIT_PERF_MAP, time_ns);
    follow(stream, files->pid, &files->dump, WIRE_JIT_DUMP, time_ns);
    if (last && !tid) {
        finish(stream, files->pid, &files->perf_map, WIRE_JIT_PERF_MAP, time_ns);
        finish(stream, files->pid, &files->dump, WIRE_JIT_DUMP, time_ns);
    }
}

void jit_files_remove(const struct jit_files *files)
{
    char path[32];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", files->pid);
    int fd = os_open("%s", path);
    if (fd >= 0 && belongs_to(files, fd))
        unlink(path);
    os_close(&fd);
}

void jit_files_rewind(struct jit_files *files)
{
    files->perf_map.offset = files->dump.offset = 0;
}

void jit_files_close(struct jit_files *files)
{
    os_close(&files->perf_map.fd);
    os_close(&files->dump.fd);
    files->has_generated_code = false;
}
