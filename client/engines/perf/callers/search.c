/* Reads the C library's file, or a static program's, for the instruction that calls the kernel. */
#include "client/engines/perf/callers/search.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/cpu/cpu.h"
#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/proc.h"
#include "schema/call_sites.h"

#define DWELL_NS (4 * OS_MS)

enum {
    CODE_BYTES_MAX = 32 << 20,
    OTHERS_IN_A_ROUND = 128,
    DOUBLINGS_MAX = 4,
};

/* The calls that are most often long, likeliest first. */
static const int32_t likely_calls[] = {
    SYS_read,   SYS_write,     SYS_getrandom,  SYS_munmap,          SYS_pread64,  SYS_pwrite64,
    SYS_mmap,   SYS_madvise,   SYS_sendfile,   SYS_copy_file_range, SYS_writev,   SYS_readv,
    SYS_sendto, SYS_recvfrom,  SYS_sendmsg,    SYS_recvmsg,         SYS_openat,   SYS_close,
    SYS_fsync,  SYS_fdatasync, SYS_getdents64, SYS_clone,           SYS_mremap,   SYS_brk,
    SYS_splice, SYS_fallocate, SYS_ftruncate,  SYS_unlinkat,        SYS_mprotect, SYS_newfstatat,
};

struct found_code {
    struct os_mapping mapping;
    int fd;
    pid_t tid;
    bool is_libc;
};

static void visit_mapping(void *context, const struct os_mapping *mapping)
{
    struct found_code *found = context;
    bool is_libc = strstr(mapping->path, "/libc.") || strstr(mapping->path, "/libc-") ||
                   strstr(mapping->path, "/ld-musl-");

    if (!mapping->executable || !mapping->inode || found->is_libc || (found->fd >= 0 && !is_libc))
        return;
    os_close(&found->fd);
    found->mapping = *mapping;
    found->is_libc = is_libc;
    found->fd = is_libc ? os_open("/proc/%d/root%s", found->tid, mapping->path)
                        : os_open("/proc/%d/exe", found->tid);
}

static size_t rank_of(int32_t number)
{
    size_t rank = 0;

    while (rank < sizeof likely_calls / sizeof *likely_calls && likely_calls[rank] != number)
        rank++;
    return rank;
}

static void add_site(struct search_file *file, uint8_t *ranks, uint32_t offset, size_t rank)
{
    if (rank < rank_of(-1) && file->likely_count < SEARCH_LIKELY_MAX) {
        size_t at = file->likely_count++;
        for (; at && ranks[at - 1] > rank; at--) {
            ranks[at] = ranks[at - 1];
            file->likely[at] = file->likely[at - 1];
        }
        ranks[at] = (uint8_t)rank;
        file->likely[at] = offset;
    } else if (file->other_count < SEARCH_OTHERS_MAX) {
        file->others[file->other_count++] = offset;
    }
}

/* Bytes that only look like the instruction do no harm: no thread ever stops after them. */
static void read_sites(struct search_file *file, const struct found_code *found, uint8_t *scratch)
{
    enum {
        LEAD = CALL_SITE_CODE_BYTES - CALL_SITE_INSTRUCTION_BYTES,
        TAIL = CPU_INSTRUCTION_MIN,
        STRIDE = WIRE_STACK_MAX - CALL_SITE_CODE_BYTES - TAIL + 1,
    };
    uint8_t ranks[SEARCH_LIKELY_MAX];

    for (uint64_t from = 0; from < least(file->size, CODE_BYTES_MAX); from += STRIDE) {
        ssize_t size = pread(found->fd, scratch, least(WIRE_STACK_MAX, file->size - from),
                             (off_t)(found->mapping.offset + from));
        if (size < CALL_SITE_CODE_BYTES + TAIL)
            return;
        const uint8_t *end = scratch + size - TAIL;
        for (const uint8_t *at = scratch + LEAD;
             (at = memmem(at, (size_t)(end - at), CALL_SITE_INSTRUCTION,
                          CALL_SITE_INSTRUCTION_BYTES));
             at++) {
            uint32_t offset = (uint32_t)(from + (size_t)(at - scratch));
            if (offset % CPU_INSTRUCTION_MIN == 0 && cpu_may_trap_call(at))
                add_site(file, ranks, offset + CALL_SITE_INSTRUCTION_BYTES,
                         rank_of(call_site_number(at - LEAD)));
        }
    }
}

static struct search_file *known_file(struct search_files *files, const struct search *search)
{
    for (struct search_file *file = files->items; file < files->items + SEARCH_FILES; file++)
        if (search->inode && file->inode == search->inode && file->size == search->size)
            return file;
    return NULL;
}

static struct search_file *find_file(struct search *search, struct search_files *files, pid_t tid,
                                     uint8_t *scratch)
{
    struct found_code found = {.fd = -1, .tid = tid};

    os_each_mapping(tid, visit_mapping, &found);
    search->start = found.mapping.start;
    search->inode = found.mapping.inode;
    search->size = found.mapping.end - found.mapping.start;
    struct search_file *file = known_file(files, search);
    if (!file && found.fd >= 0) {
        file = &files->items[files->next++ % SEARCH_FILES];
        *file = (struct search_file){.inode = search->inode, .size = search->size};
        read_sites(file, &found, scratch);
    }
    os_close(&found.fd);
    return file;
}

/* A round tries all the likely sites and some of the others. Later rounds wait for longer calls. */
struct search_batch search_next(struct search *search, struct search_files *files, pid_t tid,
                                uint64_t longest_ns, uint8_t *scratch)
{
    struct search_file *file = known_file(files, search);
    struct search_batch batch = {0};

    if (!file && !search->has_no_code)
        file = find_file(search, files, tid, scratch);
    search->has_no_code = !file || !(file->likely_count + file->other_count);
    if (search->has_no_code)
        return batch;
    uint32_t round_size =
        file->likely_count + (uint32_t)least(file->other_count, OTHERS_IN_A_ROUND);
    if (search->in_round >= round_size) {
        search->in_round = 0;
        search->round++;
    }
    if (longest_ns > 2 * most(search->longest_ns, DWELL_NS))
        search->in_round = 0;
    if (!search->in_round)
        search->longest_ns = longest_ns;
    batch.dwell_ns = search->in_round < file->likely_count
                         ? most(DWELL_NS << least(search->round, DOUBLINGS_MAX), longest_ns)
                         : DWELL_NS << least(search->round / 4, DOUBLINGS_MAX);
    for (; batch.count < TRAP_EVENTS_MAX && search->in_round < round_size; search->in_round++)
        batch.sites[batch.count++] =
            search->start + (search->in_round < file->likely_count
                                 ? file->likely[search->in_round]
                                 : file->others[search->next_other++ % file->other_count]);
    return batch;
}
