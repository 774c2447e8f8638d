/* The system calls that threads sleep in, by what they wait for. */
#ifndef PROFD_SCHEMA_CALLS_H
#define PROFD_SCHEMA_CALLS_H

#include <sys/syscall.h>

/* Stored, and the same on every architecture, as the kernel's own numbers are not. */
enum call_kind {
    CALL_UNKNOWN = 0,
    CALL_FUTEX = 1,
    CALL_FLOCK = 2,
    CALL_FCNTL = 3,
    CALL_WAIT = 4,
    CALL_READ = 5,   /* from the descriptor that is its first argument */
    CALL_WRITE = 6,  /* to it */
    CALL_SOCKET = 7, /* any call that takes only a socket */
    CALL_SYNC = 8,
    CALL_OPEN = 9,
    CALL_POLL = 10,
    CALL_SELECT = 11,
    CALL_EPOLL = 12,
    CALL_SLEEP = 13,
    CALL_SIGNAL = 14,
    CALL_SEMAPHORE = 15, /* of System V */
    CALL_VFORK = 16,
    CALL_OTHER = 17,
    CALL_COUNT
};

static inline enum call_kind call_of(long number)
{
    /* clang-format off */
    switch (number) {
    case SYS_futex: return CALL_FUTEX;
    case SYS_flock: return CALL_FLOCK;
    case SYS_fcntl: return CALL_FCNTL;
    case SYS_wait4: case SYS_waitid: return CALL_WAIT;
    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_preadv: case SYS_preadv2:
    case SYS_getdents64: return CALL_READ;
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev: case SYS_pwritev2:
    case SYS_sendfile: return CALL_WRITE;
    case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg: case SYS_sendto: case SYS_sendmsg:
    case SYS_sendmmsg: case SYS_accept: case SYS_accept4: case SYS_connect: return CALL_SOCKET;
    case SYS_fsync: case SYS_fdatasync: case SYS_sync_file_range: case SYS_syncfs:
    case SYS_fallocate: return CALL_SYNC;
    case SYS_openat: return CALL_OPEN;
    case SYS_ppoll: return CALL_POLL;
    case SYS_pselect6: return CALL_SELECT;
    case SYS_epoll_pwait: return CALL_EPOLL;
    case SYS_nanosleep: case SYS_clock_nanosleep: return CALL_SLEEP;
    case SYS_rt_sigsuspend: case SYS_rt_sigtimedwait: return CALL_SIGNAL;
    case SYS_semop: case SYS_semtimedop: return CALL_SEMAPHORE;
    case SYS_clone: return CALL_VFORK;
#ifdef SYS_epoll_pwait2
    case SYS_epoll_pwait2: return CALL_EPOLL;
#endif
#ifdef SYS_clone3
    case SYS_clone3: return CALL_VFORK;
#endif
#ifdef SYS_poll /* newer architectures have none of these */
    case SYS_poll: return CALL_POLL;
    case SYS_select: return CALL_SELECT;
    case SYS_epoll_wait: return CALL_EPOLL;
    case SYS_pause: return CALL_SIGNAL;
    case SYS_vfork: return CALL_VFORK;
#endif
    /* It resumes a call that a signal broke, and does not say which. */
    case SYS_restart_syscall: return CALL_UNKNOWN;
    default: return number < 0 ? CALL_UNKNOWN : CALL_OTHER;
    }
    /* clang-format on */
}

#endif
