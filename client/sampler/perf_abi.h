/* The part of the kernel's perf interface that we use. musl's toolchains lack its header. */
#ifndef PROFD_SAMPLER_PERF_ABI_H
#define PROFD_SAMPLER_PERF_ABI_H

#include <stdint.h>

struct perf_attributes {
    uint32_t type, size;
    uint64_t config, sample_period, sample_type, read_format, flags;
    uint32_t wakeup_watermark, breakpoint_type;
    uint64_t config1, config2, branch_sample_type, sample_regs_user;
    uint32_t sample_stack_user;
    int32_t clockid;
};

#define PERF_HARDWARE 0
#define PERF_CYCLES 0
#define PERF_INSTRUCTIONS 1

#define PERF_SOFTWARE 1
#define PERF_CPU_CLOCK 0
#define PERF_DUMMY 9

#define PERF_DISABLED (1ull << 0)
#define PERF_INHERIT (1ull << 1)
#define PERF_EXCLUDE_KERNEL (1ull << 5)
#define PERF_EXCLUDE_HYPERVISOR (1ull << 6)
#define PERF_MMAP (1ull << 8)
#define PERF_COMM (1ull << 9)
#define PERF_ENABLE_ON_EXEC (1ull << 12)
#define PERF_TASK (1ull << 13)
#define PERF_WATERMARK (1ull << 14)
#define PERF_SAMPLE_ID_ALL (1ull << 18)
#define PERF_EXCLUDE_USER_CALLCHAIN (1ull << 22)
#define PERF_MMAP2 (1ull << 23)
#define PERF_COMM_EXEC (1ull << 24)
#define PERF_USE_CLOCKID (1ull << 25)
#define PERF_CONTEXT_SWITCH (1ull << 26)
#define PERF_INHERIT_THREAD (1ull << 35)

#define PERF_WITH_TID (1u << 1)
#define PERF_WITH_TIME (1u << 2)
#define PERF_WITH_CALLCHAIN (1u << 5)
#define PERF_WITH_ID (1u << 6)
#define PERF_WITH_REGISTERS (1u << 12)
#define PERF_WITH_STACK (1u << 13)

#define PERF_OPEN_CLOEXEC 8ul
#define PERF_IOCTL_ENABLE 0x2400
#define PERF_IOCTL_SET_OUTPUT 0x2405
#define PERF_IOCTL_GET_ID 0x80082407ul

#define PERF_READ_TIMES 3 /* enabled, and running */
#define PERF_READ_GROUP 8

struct perf_control_page {
    uint8_t unused[1024];
    uint64_t data_head, data_tail;
};

struct perf_header {
    uint32_t type;
    uint16_t misc, size;
};

enum {
    PERF_IS_LOST = 2,
    PERF_IS_COMM = 3,
    PERF_IS_EXIT = 4,
    PERF_IS_THROTTLE = 5,
    PERF_IS_FORK = 7,
    PERF_IS_SAMPLE = 9,
    PERF_IS_MMAP2 = 10,
    PERF_IS_SWITCH = 14,
};

#define PERF_MISC_MODE 7
#define PERF_MISC_KERNEL 1
#define PERF_MISC_EXEC (1 << 13)
#define PERF_MISC_SWITCH_OUT (1 << 13)
#define PERF_MISC_PREEMPTED (1 << 14)

#define PERF_REGISTERS_64 2
/* Entries of a call chain from here up mark contexts, and are no addresses. */
#define PERF_CONTEXT_MARKS ((uint64_t)-4095)

/* Opens a sample, and closes every other record. */
struct perf_identity {
    int32_t pid, tid;
    uint64_t time_ns, event_id;
};

struct perf_task {
    int32_t pid, parent_pid, tid, parent_tid;
};

struct perf_mapping {
    int32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

#endif
