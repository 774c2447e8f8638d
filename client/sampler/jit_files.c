/* Follows the perf map and jitdump files in which a runtime names its generated code. */
#include <sys/stat.h>
#include <unistd.h>

#include "client/sampler/state.h"

#define LOOK_EVERY_NS (20 * OS_MS)

enum {
    PART_BYTES = 32 << 10
};

/* A file from an earlier process with this pid, or from another user, would give wrong names. */
static bool belongs_to(const struct process *process, int fd)
{
    struct os_task_stat task;
    struct stat file;
    uint64_t age_ns = os_now_ns() - process->start_ns;

    if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || (geteuid() && file.st_uid != geteuid()))
        return false;
    if (os_task_stat(process->pid, process->pid, &task) == 0)
        age_ns = excess(os_clock_ns(CLOCK_BOOTTIME),
                        task.start_ticks * (OS_SECOND / (uint64_t)sysconf(_SC_CLK_TCK)));
    return (uint64_t)(file.st_mtime + 2) * OS_SECOND + age_ns >= os_clock_ns(CLOCK_REALTIME);
}

static void open_perf_map(const struct sampler *sampler, struct process *process)
{
    int fd = process->threads ? os_open("/proc/%d/root/tmp/perf-%d.map",
                                        processes_live_tid(sampler, process), process->inner_pid)
                              : os_open("/tmp/perf-%d.map", process->pid);
    if (fd >= 0 && !belongs_to(process, fd))
        os_close(&fd);
    process->perf_map = (struct jit_file){.fd = fd < 0 ? -1 : fd};
}

/* Leaves most of the buffer to samples: a large file goes over several steps. */
static void follow(struct sampler *sampler, const struct process *process, struct jit_file *file,
                   enum wire_jit_format format, uint64_t time_ns)
{
    struct stream *stream = &sampler->stream;
    struct wire_jit *part;

    while (file->fd >= 0 && stream_backlog(stream) < stream->capacity / 4 &&
           (part = stream_reserve(stream, STREAM_DROPPABLE, sizeof *part + PART_BYTES))) {
        ssize_t size = pread(file->fd, part + 1, PART_BYTES, (off_t)file->offset);
        if (size <= 0)
            break;
        *part = (struct wire_jit){.time_ns = time_ns,
                                  .pid = (uint32_t)process->pid,
                                  .format = format,
                                  .size = (uint32_t)size};
        stream_commit(stream, WIRE_JIT, sizeof *part, (size_t)size);
        file->offset += (uint64_t)size;
        if (size < PART_BYTES)
            break;
        stream_flush(stream);
    }
}

void jit_files_follow(struct sampler *sampler, struct process *process, uint64_t now_ns, bool last)
{
    if (process->perf_map.fd < 0 && process->has_generated_code &&
        (last || now_ns >= process->perf_map_due_ns)) {
        open_perf_map(sampler, process);
        process->perf_map_due_ns = now_ns + LOOK_EVERY_NS;
    }
    follow(sampler, process, &process->perf_map, WIRE_JIT_PERF_MAP, now_ns);
    follow(sampler, process, &process->jitdump, WIRE_JIT_DUMP, now_ns);
}

void jit_files_close(struct process *process)
{
    os_close(&process->perf_map.fd);
    os_close(&process->jitdump.fd);
}
