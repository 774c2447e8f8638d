/* The processes and threads that a sampler follows, and what they share. */
#ifndef PROFD_TASKS_TASKS_H
#define PROFD_TASKS_TASKS_H

#include "client/code/mappings.h"
#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/memory.h"
#include "client/scripts/state.h"
#include "client/tasks/sources.h"
#include "client/waits/wait.h"

#define TASKS_STEP_MAX_NS (10 * OS_MS)

enum {
    TASKS_BUCKETS = 4096,
    TASKS_CODE_BLOCKS = 256,
    TASKS_THREADS_MAX = 32768,
};

struct process {
    pid_t pid, parent_pid, inner_pid;
    bool is_inner_pid_presumed, has_child_in_our_namespace;
    uint8_t untrimmed_stacks;
    struct process *next;
    struct thread *threads;
    uint32_t thread_count;
    char name[WIRE_THREAD_NAME_SIZE];
    uint64_t start_ns, end_ns;
    uint64_t stack_start;    /* 0 until it is first needed; it changes with each exec */
    uint64_t child_ended_ns; /* when one was last seen to */
    int statm_fd, threads_fd;
    int pidfd; /* by which to learn how it ended, or -1 */
    struct {
        uint64_t hash, due_ns;
        uint8_t tries; /* left, while it reads as empty */
        bool is_stale; /* it has run since this was read */
    } command;
    uint32_t usage_due;   /* how many more usage records are worth sending */
    bool hides_registers; /* the kernel has refused them, and logs each further try */
    struct {
        uint64_t mapped_pages, maps_due_ns, maps_allowed_ns, checked_ns, program_ns;
        uint64_t exec_ns; /* from which the last exec is dated */
        uint64_t early_maps_allowed_ns;
        uint32_t code_blocks[TASKS_CODE_BLOCKS]; /* in which samples have lately fallen */
        uint64_t scan_due_ns, scanned_end_ns;
        uint64_t stack_mark; /* near stack_start, while that is unread */
        uint32_t listed_threads;
    } discovery;
    struct mappings mappings;
    struct scripts_process scripts;
    void *engine_data;
};

struct thread {
    pid_t tid, inner_tid;
    struct process *process;
    struct thread *bucket_next;
    struct thread *next, **link;           /* in its process */
    struct thread *next_busy, **busy_link; /* while its ledger needs tending */
    char name[WIRE_THREAD_NAME_SIZE];
    bool name_is_skipped, skipped;
    uint64_t start_ns;
    uint64_t gone_ns; /* when its files were found gone, with no word of its end */
    int schedstat_fd, syscall_fd;
    struct {
        uint64_t name_due_ns, children_due_ns, cpu_ns;
    } discovery;
    struct scripts_thread scripts;
    struct ledger *ledger;
    struct wait wait;
    void *engine_data, *states_data;
};

struct tasks {
    struct sampler_settings settings;
    struct sampler_target target;
    struct stream stream;
    const struct engine *engine;
    void *engine_data;
    struct sampling_plan plan;
    struct ledger_common ledgers;
    struct waits *waits;
    struct scripts_sampler scripts;

    uint64_t tick_ns;  /* of the scheduler */
    uint64_t stale_ns; /* how old its count of a running thread's time can be */
    bool has_schedstat;
    bool started;  /* the threads that were there at first are all known */
    bool has_lost; /* the engine's news of tasks has had holes in it */
    bool noted_hidden;
    uint64_t step_ns, since_step_ns; /* when this step began, and how long after the last */
    uint64_t look_due_ns;
    uint64_t exits_until_ns; /* each process that ends puts this further ahead */
    unsigned short seed[3];
    uint32_t sleep_stack_bytes;
    uint8_t *scratch;   /* WIRE_STACK_MAX bytes */
    uint32_t spare_fds; /* how many more may be kept open */

    struct os_pool thread_pool, process_pool;
    struct process *processes;
    struct thread *busy;
    uint32_t thread_count;
    struct thread *buckets[TASKS_BUCKETS];
    struct mapped_files files;
};

/* Takes zeroed memory. tasks_close is due even if it fails. */
int tasks_open(struct tasks *tasks, const struct sampler_settings *settings,
               const struct sampler_target *target, const struct engine *engine);
void tasks_close(struct tasks *tasks); /* once the processes are freed */

/* Rules for ledgers that hear of samples before they hear of the CPU time that was sampled. */
struct ledger_rules tasks_lagging_rules(const struct tasks *tasks, uint64_t silence_ns);

uint64_t tasks_random(struct tasks *tasks, uint64_t below);

void tasks_count_exit(struct tasks *tasks, uint64_t now_ns);

/* Whether processes end very often, as in the loop of a script. */
bool tasks_churn(const struct tasks *tasks);

/* About an interval from now, at a moment with which no loop can keep step. */
uint64_t tasks_next_look_ns(struct tasks *tasks, uint64_t now_ns);

void tasks_follow(struct tasks *tasks, const struct sampling_plan *plan);

/* Lets /proc files stay open on half of the descriptors that the engine does not use. */
void tasks_share_descriptors(struct tasks *tasks, size_t engine_fds);

static inline bool tasks_is_own(const struct tasks *tasks, pid_t tid)
{
    return tid == tasks->target.own_tids[0] || tid == tasks->target.own_tids[1];
}

#endif
