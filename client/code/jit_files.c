/* Follows the perf map and jitdump files in which a runtime names its generated code. */
#include "client/code/jit_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/proc.h"

#define LOOK_EVERY_NS (20 * OS_MS)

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

static void open_perf_map(struct jit_files *files, pid_t tid)
{
    int fd = tid ? os_open("/proc/%d/root/tmp/perf-%d.map", tid, files->inner_pid)
                 : os_open("/tmp/perf-%d.map", files->pid);
    if (fd >= 0 && !belongs_to(files, fd))
        os_close(&fd);
    files->perf_map = (struct jit_file){.fd = fd < 0 ? -1 : fd};
}

/* Leaves most of the buffer to samples: a large file goes over several steps. */
static void follow(struct stream *stream, pid_t pid, struct jit_file *file,
                   enum wire_jit_format format, uint64_t time_ns)
{
    struct wire_jit *part;

    while (file->fd >= 0 && stream_backlog(stream) < stream->capacity / 4 &&
           (part = stream_reserve(stream, STREAM_DROPPABLE, sizeof *part + PART_BYTES))) {
        ssize_t size = pread(file->fd, part + 1, PART_BYTES, (off_t)file->offset);
        if (size <= 0)
            break;
        *part = (struct wire_jit){
            .time_ns = time_ns, .pid = (uint32_t)pid, .format = format, .size = (uint32_t)size};
        stream_commit(stream, WIRE_JIT, sizeof *part, (size_t)size);
        file->offset += (uint64_t)size;
        if (size < PART_BYTES)
            break;
        stream_flush(stream);
    }
}

void jit_files_begin(struct jit_files *files, pid_t pid, pid_t inner_pid, uint64_t start_ns)
{
    *files = (struct jit_files){
        .pid = pid, .inner_pid = inner_pid, .start_ns = start_ns, .perf_map.fd = -1, .dump.fd = -1};
}

void jit_files_take_dump(struct jit_files *files, int fd)
{
    if (files->dump.fd < 0)
        files->dump = (struct jit_file){.fd = fd < 0 ? -1 : fd};
    else
        os_close(&fd);
}

void jit_files_follow(struct jit_files *files, struct stream *stream, pid_t tid, uint64_t time_ns,
                      bool last)
{
    if (files->perf_map.fd < 0 && files->has_generated_code &&
        (last || time_ns >= files->perf_map_due_ns)) {
        open_perf_map(files, tid);
        files->perf_map_due_ns = time_ns + LOOK_EVERY_NS;
    }
    follow(stream, files->pid, &files->perf_map, WIRE_JIT_PERF_MAP, time_ns);
    follow(stream, files->pid, &files->dump, WIRE_JIT_DUMP, time_ns);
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
