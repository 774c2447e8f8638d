/* Tells from the facts of a sleep what kind of thing it waited for. Nothing else decides that. */
#include "daemon/model/wait_kinds.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>

enum {
    CONTENDED_MUTEX_WORD = 2,
    LOCK_PI2 = 13, /* FUTEX_LOCK_PI2, which the headers of kernels before 5.14 lack */
};

/*
 * Whole names with spaces between them. One that opens with a digit is a type and its method, as
 * C++ and Rust mangle them.
 */
struct known_names {
    enum wait_kind kind;
    const char *names;
};

/* Locks that sleep in a condition, a semaphore or a poll, and so overrule what they call. */
static const struct known_names runtime_locks[] = {
    {WAIT_LOCK, "13ObjectMonitor5enter 13ObjectMonitor6EnterI 13ObjectMonitor8ReenterI "
                "13ObjectMonitor14enter_internal 13ObjectMonitor16reenter_internal "
                "13ObjectMonitor26enter_with_contention_mark"},
    {WAIT_LOCK, "ProcSleep LWLockAcquire LWLockAcquireOrWait LWLockWaitForVar"},
    {WAIT_LOCK, "5Mutex8LockSlow 5Mutex12LockSlowLoop"},
    {0},
};

/* Of these, the one nearest the leaf decides. */
static const struct known_names primitives[] = {
    {WAIT_LOCK, "lll_lock_wait lll_lock_wait_private pthread_mutex_lock pthread_mutex_timedlock "
                "pthread_mutex_clocklock pthread_rwlock_rdlock pthread_rwlock_timedrdlock "
                "pthread_rwlock_clockrdlock pthread_rwlock_wrlock pthread_rwlock_timedwrlock "
                "pthread_rwlock_clockwrlock mtx_lock mtx_timedlock runtime.lock2 "
                "5Mutex14lock_contended 6RwLock14read_contended 6RwLock15write_contended "
                "8RawMutex9lock_slow 9RawRwLock19lock_exclusive_slow 9RawRwLock16lock_shared_slow"},
    {WAIT_CONDITION, "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait "
                     "cnd_timedwait sem_wait sem_timedwait sem_clockwait new_sem_wait_slow64 "
                     "pthread_barrier_wait PyThread_acquire_lock_timed runtime.notesleep "
                     "runtime.notetsleep_internal 7Condvar4wait 7Condvar12wait_timeout "
                     "7Condvar19wait_until_internal 7CondVar10WaitCommon"},
    {WAIT_JOIN, "pthread_join pthread_timedjoin_np pthread_clockjoin_np pthread_clockjoin_ex "
                "thrd_join"},
    {0},
};

/* What /proc/PID/wchan gives, on the kernels from 5.9 on. */
static const struct known_names kernel_functions[] = {
    {WAIT_FUTEX, "futex_wait futex_wait_queue futex_wait_queue_me futex_do_wait"},
    {WAIT_LOCK, "futex_lock_pi rt_mutex_wait_proxy_lock rt_mutex_schedule"},
    {WAIT_FILE_LOCK, "locks_lock_inode_wait flock_lock_inode_wait fcntl_setlk do_lock_file_wait"},
    {WAIT_CHILD, "do_wait kernel_clone wait_for_vfork_done"},
    {WAIT_PIPE, "pipe_read pipe_write anon_pipe_read anon_pipe_write pipe_wait_readable "
                "pipe_wait_writable wait_for_partner"},
    {WAIT_SOCKET, "unix_stream_read_generic unix_stream_data_wait unix_wait_for_peer sk_wait_data "
                  "sk_stream_wait_memory skb_wait_for_more_packets sock_alloc_send_pskb "
                  "inet_csk_accept"},
    {WAIT_POLL, "do_poll do_sys_poll do_select core_sys_select poll_schedule_timeout ep_poll "
                "do_epoll_wait"},
    {WAIT_TIMER, "hrtimer_nanosleep do_nanosleep timerfd_read timerfd_read_iter"},
    {WAIT_SIGNAL, "sigsuspend do_sigtimedwait do_sys_pause ia32_sys_pause x64_sys_pause"},
    {WAIT_CONDITION, "do_semtimedop"},
    {WAIT_DISK, "io_schedule folio_wait_bit folio_wait_bit_common wait_on_page_bit_common "
                "submit_bio_wait jbd2_log_wait_commit"},
    {WAIT_STOPPED, "do_signal_stop ptrace_stop"},
    {0},
};

const char *wait_kind_name(enum wait_kind kind)
{
#define X(name, words) words,
    static const char *const names[] = {WAIT_KINDS(X)};
#undef X
    return names[kind];
}

/* A C library's inner names open with underscores, and a compiler's clones end in ".part.0". */
static bool is_name(const char *symbol, size_t length, const char *name, size_t name_length)
{
    size_t underscores = strspn(symbol, "_");

    if (isdigit((unsigned char)*name))
        return underscores == 1 && (symbol[1] == 'Z' || symbol[1] == 'R') &&
               memmem(symbol, length, name, name_length);
    return length >= underscores + name_length &&
           memcmp(symbol + underscores, name, name_length) == 0 &&
           (length == underscores + name_length || symbol[underscores + name_length] == '.');
}

/* By the first of the lines that the table knows. */
static enum wait_kind look_up(const struct known_names *table, const char *lines)
{
    for (size_t length; *lines; lines += length + (lines[length] != 0)) {
        length = strcspn(lines, "\n");
        for (const struct known_names *row = table; row->names; row++)
            for (const char *name = row->names; *name; name += strspn(name, " ")) {
                size_t name_length = strcspn(name, " ");
                if (is_name(lines, length, name, name_length))
                    return row->kind;
                name += name_length;
            }
    }
    return WAIT_UNKNOWN;
}

enum wait_kind wait_kind_by_callers(const char *callers)
{
    return look_up(runtime_locks, callers) ?: look_up(primitives, callers);
}

static enum wait_kind kind_of_futex(const struct store_event *sleep)
{
    uint64_t operation = sleep->values[STORE_SLEEP_OPERATION];

    /* With no names to go by, only the classic mutex protocol and the kernel's own locks count. */
    return operation == FUTEX_LOCK_PI || operation == LOCK_PI2 ||
                   (operation == FUTEX_WAIT &&
                    sleep->values[STORE_SLEEP_EXPECTED] == CONTENDED_MUTEX_WORD)
               ? WAIT_LOCK
               : WAIT_FUTEX;
}

static enum wait_kind kind_by_object(uint64_t object, const char *what)
{
    static const enum wait_kind kinds[] = {
        [WIRE_OBJECT_MUTEX] = WAIT_LOCK, [WIRE_OBJECT_THREAD] = WAIT_JOIN,
        [WIRE_OBJECT_PIPE] = WAIT_PIPE,  [WIRE_OBJECT_SOCKET] = WAIT_SOCKET,
        [WIRE_OBJECT_FILE] = WAIT_FILE,  [WIRE_OBJECT_TIMER] = WAIT_TIMER,
    };

    if (object == WIRE_OBJECT_KERNEL_FUNCTION)
        return look_up(kernel_functions, what) ?: WAIT_OTHER;
    return object < COUNT_OF(kinds) ? kinds[object] : WAIT_UNKNOWN;
}

static enum wait_kind kind_by_call(uint64_t call)
{
    static const enum wait_kind kinds[CALL_COUNT] = {
        [CALL_WAIT] = WAIT_CHILD,          [CALL_VFORK] = WAIT_CHILD,   [CALL_SOCKET] = WAIT_SOCKET,
        [CALL_POLL] = WAIT_POLL,           [CALL_SELECT] = WAIT_POLL,   [CALL_EPOLL] = WAIT_POLL,
        [CALL_SLEEP] = WAIT_TIMER,         [CALL_SIGNAL] = WAIT_SIGNAL, [CALL_OPEN] = WAIT_FILE,
        [CALL_SEMAPHORE] = WAIT_CONDITION,
    };
    return call == CALL_UNKNOWN ? WAIT_UNKNOWN : (call < CALL_COUNT ? kinds[call] : 0) ?: WAIT_OTHER;
}

enum wait_kind wait_kind_of(const struct store_event *sleep, enum wait_kind by_callers,
                            const char *what)
{
    uint64_t call = sleep->values[STORE_SLEEP_CALL];
    uint64_t operation = sleep->values[STORE_SLEEP_OPERATION];
    uint64_t task_state = sleep->values[STORE_SLEEP_TASK_STATE];
    enum wait_kind by_object = kind_by_object(sleep->values[STORE_SLEEP_OBJECT_TYPE], what);

    if (task_state == 'T' || task_state == 't')
        return WAIT_STOPPED;
    if (sleep->values[STORE_SLEEP_OBJECT_TYPE] == WIRE_OBJECT_INTERPRETER_LOCK)
        return WAIT_LOCK;
    if (call == CALL_FUTEX)
        return by_callers ?: by_object ?: kind_of_futex(sleep);
    if (by_callers == WAIT_LOCK)
        return WAIT_LOCK;
    if (call == CALL_FLOCK ||
        (call == CALL_FCNTL && (operation == F_SETLKW || operation == F_OFD_SETLKW)))
        return WAIT_FILE_LOCK;

    enum wait_kind kind = by_object ?: kind_by_call(call);
    /* A sleep that no signal can break, in a file's call, in a page fault or in no known call. */
    bool is_io = kind == WAIT_FILE || kind == WAIT_OTHER || kind == WAIT_UNKNOWN;
    return call == CALL_SYNC || (task_state == 'D' && is_io) ? WAIT_DISK : kind;
}
