/* Checks and maps a process's shared memory, copies from it, and converts its stamps. */
#include "daemon/ingest/rings_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/clock.h"

/* The closest of a few tries, since this thread may be preempted between the two clocks. */
static struct rings_moment read_clocks(void)
{
    struct rings_moment best = {0};
    uint64_t narrowest = UINT64_MAX;

    for (int i = 0; i < 3; i++) {
        uint64_t before = cpu_ticks(), ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t width = cpu_ticks() - before;
        if (width <= narrowest) {
            narrowest = width;
            best = (struct rings_moment){ns, before + width / 2};
        }
    }
    return best;
}

int rings_memory_reopen(int fd, uint64_t least_bytes)
{
    char path[32];
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS), own = -1;

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    /* A file that could shrink under our mapping would raise SIGBUS. */
    if (seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
        (uint64_t)status.st_size >= least_bytes && flock(fd, LOCK_EX | LOCK_NB) == 0)
        own = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0)
        close(fd);
    return own;
}

int rings_memory_open(struct rings_memory *memory, int fd, struct error *error)
{
    fd = rings_memory_reopen(fd, TRACE_RINGS_OFFSET);
    struct trace_header *header =
        mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (header == MAP_FAILED || header->magic != TRACE_MAGIC) {
        if (header != MAP_FAILED)
            munmap(header, sizeof *header);
        if (fd >= 0)
            close(fd);
        return error_set(error, -EPROTO,
                         "zone rings came without a sealed memory file of a known format");
    }
    *memory = (struct rings_memory){
        .fd = fd,
        .header = header,
        .ticks = header->clock == TRACE_CLOCK_TICKS,
        .older = {header->start_ns, header->start_ticks},
        .newer = read_clocks(),
    };
    memory->start_ns = memory->older.ns < memory->newer.ns ? memory->older.ns : memory->newer.ns;
    return 0;
}

void rings_memory_close(struct rings_memory *memory)
{
    memory->header->closed = 1;
    fallocate(memory->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, TRACE_SITES_OFFSET,
              TRACE_SITES_SIZE + (off_t)TRACE_THREADS_MAX * TRACE_RING_SIZE);
    munmap(memory->header, sizeof *memory->header);
    close(memory->fd);
}

bool rings_memory_is_abandoned(const struct rings_memory *memory)
{
    return flock(memory->fd, LOCK_EX | LOCK_NB) == 0;
}

/* The rate comes from the last second or two, so it follows the clock when that is slewed. */
void rings_memory_tick(struct rings_memory *memory)
{
    memory->now = read_clocks();
    if (memory->now.ns - memory->newer.ns > CLOCK_SECOND) {
        memory->older = memory->newer;
        memory->newer = memory->now;
    }
    if (memory->now.ticks > memory->older.ticks && memory->now.ns > memory->older.ns)
        memory->ns_per_tick = (double)(memory->now.ns - memory->older.ns) /
                              (double)(memory->now.ticks - memory->older.ticks);
}

size_t rings_memory_read(const struct rings_memory *memory, uint32_t ring, uint64_t position,
                         uint64_t head, void *chunk)
{
    size_t offset = position % TRACE_CHUNK_SIZE, size = TRACE_CHUNK_SIZE - offset;
    size_t index = memory->header->slots[ring].order[position / TRACE_CHUNK_SIZE % TRACE_CHUNKS];

    if (size > head - position)
        size = head - position;
    offset += TRACE_RINGS_OFFSET + (size_t)ring * TRACE_RING_SIZE + index * TRACE_CHUNK_SIZE;
    return pread(memory->fd, chunk, size, (off_t)offset) == (ssize_t)size ? size : 0;
}

size_t rings_memory_read_site(const struct rings_memory *memory, uint32_t offset, void *bytes,
                              size_t size)
{
    if (offset < TRACE_SITES_OFFSET || offset >= TRACE_RINGS_OFFSET)
        return 0;
    ssize_t copied = pread(memory->fd, bytes, size, offset);
    return copied > 0 ? (size_t)copied : 0;
}
