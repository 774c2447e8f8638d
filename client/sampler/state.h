/* What the files of the sampler share. */
#ifndef PROFD_SAMPLER_STATE_H
#define PROFD_SAMPLER_STATE_H

#include "client/os/clock.h"
#include "client/os/memory.h"
#include "client/os/proc.h"
#include "client/sampler/ledger.h"
#include "client/sampler/sampler.h"
#include "client/stream/stream.h"

#define STEP_MAX_NS (10 * OS_MS)

enum {
    THREAD_BUCKETS = 4096,
    THREADS_MAX = 32768,
    FILE_SLOTS = 1024,
    MAPPING_SLOTS = 1024,
    COMMAND_SIZE = 512,
};

struct jit_file {
    int fd;
    uint64_t offset;
};

struct process {
    pid_t pid, parent_pid, inner_pid;
    struct process *next;
    struct thread *threads;
    uint32_t thread_count;
    char name[WIRE_THREAD_NAME_SIZE];
    uint64_t start_ns, end_ns;
    uint64_t stack_start; /* 0 until it is first needed */
    int statm_fd, tasks_fd;
    uint32_t usage_due; /* how many more usage records are worth sending */
    struct jit_file perf_map, jitdump;
    bool needs_mappings, has_generated_code;
    uint64_t perf_map_due_ns;
    /* Where no perf events tell of changes. */
    uint64_t mapped_pages, maps_due_ns, maps_allowed_ns, scan_due_ns, scanned_end_ns;
    uint32_t unloads_seen, listed_threads;
    uint32_t sent_mappings[MAPPING_SLOTS];
};

/* What the scheduler has counted for a thread. */
struct thread_clocks {
    uint64_t cpu_ns, wait_ns, arrivals;
};

struct thread {
    pid_t tid, inner_tid;
    struct process *process;
    struct thread *bucket_next;
    struct thread *next, **link;           /* in its process */
    struct thread *next_busy, **busy_link; /* while its ledger needs tending */
    char name[WIRE_THREAD_NAME_SIZE];
    bool name_is_skipped, skipped;
    uint64_t start_ns, gone_ns, clocks_due_ns;
    int schedstat_fd, syscall_fd;
    struct ledger ledger;
    struct {
        uint32_t cpu, id;
    } event_ids[LEDGER_LANES]; /* the newest perf event that samples it on a CPU */
    struct {
        struct thread_clocks clocks;
        uint64_t at_ns, due_ns, name_due_ns;
        uint64_t arrivals;  /* since the last sleep that it was given */
        bool said_farewell; /* its account is closed, though it may not have gone yet */
    } poll;
    struct {
        int id; /* -1 while it has none */
        uint32_t epoch;
        uint64_t sampled_cpu_ns, checked_cpu_ns;
    } timer;
};

struct sampler {
    struct sampler_settings settings;
    struct sampler_target target;
    struct stream stream;
    struct wire_quality quality;
    struct ledger_rules rules;
    struct perf *perf;
    uint64_t tick_ns;  /* of the scheduler */
    uint64_t stale_ns; /* how old its count of a running thread's time can be */
    uint64_t publish_due_ns, usage_due_ns, quality_due_ns, rescan_due_ns;
    uint64_t alert_until_ns; /* short sleeps are about, so look often */
    uint64_t stepped_ns, own_cpu_ns;
    uint64_t connected_ns, lost_while_connected; /* as of the last step with a daemon */
    bool polls;        /* states come from polling, not from switch records */
    bool blind;        /* samples were lost just now, so a gap in them says nothing */
    bool needs_rescan; /* news of tasks or mappings has been lost */
    bool started;      /* the threads that were there at first are all known */
    bool has_lost;     /* a ring has overflowed at some time */
    bool noted_sleepers, noted_signals;
    uint32_t sleep_stack_bytes, timer_epoch;
    uint8_t *scratch; /* WIRE_STACK_MAX bytes */
    struct os_pool thread_pool, process_pool;
    struct process *processes;
    struct thread *busy;
    uint32_t thread_count, spare_fds;
    struct thread *buckets[THREAD_BUCKETS];
    uint64_t files[FILE_SLOTS]; /* a hash of the file that has each number */
};

static inline uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* a less b, or 0. */
static inline uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* sampler.c: appends a record that must not be lost; if it is, everything is announced again. */
void sampler_put_vital(struct sampler *sampler, enum wire_type type, const void *record,
                       size_t size, const char *text);

void sampler_put_quality(struct sampler *sampler, uint64_t now_ns, enum stream_rank rank);

/* step.c */
void step_announce_all(struct sampler *sampler, uint64_t now_ns);
/* Brings every ledger up to now. Returns when the threads next need a look. */
uint64_t step_gather(struct sampler *sampler, bool publish, bool last);

/* slices.c */
void slices_put(struct sampler *sampler, struct thread *thread, struct wire_slice slice,
                enum stream_rank rank);
/* Each sends time that ends at the cursor, and clears its sum, if that has reached at_least_ns. */
void slices_put_sum(struct sampler *sampler, struct thread *thread, uint64_t *sum_ns,
                    uint64_t at_least_ns, enum wire_state state, enum wire_slice_stack stack);
void slices_put_sums(struct sampler *sampler, struct thread *thread, uint64_t at_least_ns);
void slices_count_lost(struct ledger *ledger, unsigned state, uint64_t start_ns, uint64_t ns);
void slices_put_lost(struct sampler *sampler, struct thread *thread, enum stream_rank rank);

/* threads.c */
struct thread *threads_find(const struct sampler *sampler, pid_t tid);
/* NULL for profd's own threads, and past the limit. */
struct thread *threads_add(struct sampler *sampler, struct process *process, pid_t tid,
                           const char *name, uint64_t time_ns, enum ledger_activity activity);
/* Adds a thread that was there before we knew of it. NULL if it has ended. */
struct thread *threads_discover(struct sampler *sampler, struct process *process, pid_t tid);
void threads_announce(struct sampler *sampler, const struct thread *thread, uint64_t time_ns);
void threads_rename(struct sampler *sampler, struct thread *thread, const char *name,
                    uint64_t time_ns);
/* Its name is its own by now, and not just its creator's: leave it out if that is asked for. */
void threads_confirm_name(struct sampler *sampler, struct thread *thread);
void threads_free(struct sampler *sampler, struct thread *thread);
/* Sends the rest of a thread that lives on, and frees it. */
void threads_leave(struct sampler *sampler, struct thread *thread, uint64_t time_ns);
void threads_end(struct sampler *sampler, struct thread *thread, uint64_t time_ns);
void threads_mark_busy(struct sampler *sampler, struct thread *thread);
void threads_mark_quiet(struct thread *thread);
/* Reads a file of the thread's, through *fd while descriptors are plentiful. */
ssize_t threads_read(struct sampler *sampler, const struct thread *thread, int *fd,
                     const char *file, char *text, size_t size);
/*
 * False if the thread has gone. A running thread's CPU time is up to a tick old, unless it is read
 * from inside and `exact`. That lets the scheduler end the thread's turn between ticks.
 */
bool threads_read_clocks(struct sampler *sampler, struct thread *thread, bool exact,
                         struct thread_clocks *clocks);
clockid_t threads_cpu_clock(pid_t tid);

/* processes.c */
struct process *processes_find(const struct sampler *sampler, pid_t pid);
struct process *processes_add(struct sampler *sampler, pid_t pid, pid_t parent_pid,
                              uint64_t time_ns);
void processes_announce(struct sampler *sampler, struct process *process,
                        enum wire_process_event event, uint64_t time_ns);
/* Adds a process that was there before we knew of it, without its threads. */
struct process *processes_discover(struct sampler *sampler, pid_t pid);
/* Finds the process's new threads and, from outside, its children's. Returns how many. */
size_t processes_scan(struct sampler *sampler, struct process *process);
void processes_scan_children(struct sampler *sampler, const struct thread *thread);
void processes_send_end(struct sampler *sampler, pid_t pid, uint64_t time_ns,
                        enum wire_ending ending, int code);
/* Ends those with no threads left. The target's own end waits for sampler_finish. */
void processes_reap(struct sampler *sampler);
void processes_free(struct sampler *sampler, struct process *process);
/* A tid through which the process's memory can be reached, even if its main thread has ended. */
pid_t processes_live_tid(const struct sampler *sampler, const struct process *process);
/* How much of a copy from sp up can hold frames. */
uint32_t processes_trim_stack(struct process *process, uint64_t sp, uint32_t stack_bytes);
struct process_pages {
    uint64_t mapped, resident;
};
bool processes_read_pages(struct sampler *sampler, struct process *process,
                          struct process_pages *pages);
void processes_send_usage(struct sampler *sampler, uint64_t now_ns);

/* mappings.c */
void mappings_add(struct sampler *sampler, struct process *process,
                  const struct os_mapping *mapping);
/* Sends the executable mappings that have not been sent. */
void mappings_scan(struct sampler *sampler, struct process *process);
void mappings_forget(struct process *process);

/* image.c: a memfd with the ELF image that holds the mapping, or -1. */
int image_from_memory(struct sampler *sampler, pid_t tid, const struct os_mapping *mapping);

/* jit_files.c */
void jit_files_follow(struct sampler *sampler, struct process *process, uint64_t now_ns, bool last);
void jit_files_close(struct process *process);

/* sleeper.c */
struct sleeper {
    int32_t syscall;
    uint64_t arguments[3];
    uint64_t sp, pc;
};
/* 0 if the thread is blocked, -EBUSY if it is runnable, -ESRCH if it has ended. */
int sleeper_locate(struct sampler *sampler, struct thread *thread, struct sleeper *sleeper);
/* False if there was no room for it. */
bool sleeper_send_stack(struct sampler *sampler, struct thread *thread,
                        const struct sleeper *sleeper);

/* switches.c: tends the ledgers that switch records feed. True if some must wait for the next step.
 */
bool switches_tend(struct sampler *sampler, uint64_t now_ns, bool publish);

/* poll.c */
void poll_begin(struct sampler *sampler, struct thread *thread);
/* Returns when the next thread is due. With `last`, every thread is, and nothing is held back. */
uint64_t poll_threads(struct sampler *sampler, bool publish, bool last);

/* discover.c */
void discover_changes(struct sampler *sampler, uint64_t now_ns);

/* timer.c */
int timer_open(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE]);
void timer_close(void);
void timer_collect(struct sampler *sampler);
/* Arms or disarms a thread that has run, as its signal mask and the host's handlers allow. */
void timer_watch(struct sampler *sampler, struct thread *thread, uint64_t cpu_ns);
void timer_forget(struct thread *thread);

#endif
