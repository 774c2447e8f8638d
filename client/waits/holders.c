/* Finds the process that has the other end of a pipe or a socket open. */
#include "client/waits/holders.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/tasks/processes.h"
#include "client/waits/budget.h"

/* Well within the time for which an engine's rings can be left alone. */
#define SCAN_MAX_NS (20 * OS_MS)

enum {
    FILES_PER_CLOCK = 64,
    REST_FACTOR = 50,
};

struct scan {
    struct holders *holders;
    const struct tasks *tasks;
    uint64_t until_cpu_ns;
    uint32_t visits;
    bool is_cut;
    pid_t pid;
    int folder;
};

uint64_t holders_inode(const char *link, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(link, prefix, length) == 0 ? strtoull(link + length, NULL, 10) : 0;
}

static struct holder *slot_of(struct holders *holders, uint64_t key)
{
    for (uint64_t at = key * 0x9e3779b97f4a7c15 >> 40;; at++) {
        struct holder *slot = &holders->slots[at % HOLDERS_SLOTS];
        if (slot->round != holders->round || slot->key == key)
            return slot;
    }
}

static pid_t parent_of(const struct tasks *tasks, pid_t pid)
{
    const struct process *process = processes_find(tasks, pid);
    struct os_task_stat stat;

    if (process)
        return process->parent_pid;
    return pid && os_task_stat(pid, pid, &stat) == 0 ? stat.parent : 0;
}

/* A shell keeps what its command has open, and it is the command that uses it. */
static pid_t choose(const struct tasks *tasks, pid_t earlier, pid_t later)
{
    if (!earlier)
        return 0;
    return parent_of(tasks, later) == earlier   ? later
           : parent_of(tasks, earlier) == later ? earlier
                                                : 0;
}

static void add(struct scan *scan, uint64_t inode, enum holders_end end)
{
    struct holders *holders = scan->holders;
    uint64_t key = inode << 2 | end;
    struct holder *slot = slot_of(holders, key);

    if (slot->round != holders->round) {
        scan->is_cut |= ++holders->count >= HOLDERS_SLOTS * 3 / 4;
        *slot = (struct holder){key, holders->round, scan->pid, scan->pid, 1};
    } else if (slot->last_pid != scan->pid) {
        slot->pid = choose(scan->tasks, slot->pid, scan->pid);
        slot->last_pid = scan->pid;
        slot->processes++;
    }
}

static bool goes_on(struct scan *scan)
{
    if (!scan->is_cut && ++scan->visits % FILES_PER_CLOCK == 0)
        scan->is_cut = budget_clock_ns() > scan->until_cpu_ns;
    return !scan->is_cut;
}

static void visit_descriptor(void *context, pid_t number)
{
    struct scan *scan = context;
    char name[16], link[40] = "";
    struct stat status;

    if (!goes_on(scan))
        return;
    snprintf(name, sizeof name, "%d", number);
    if (readlinkat(scan->folder, name, link, sizeof link - 1) < 0)
        return;
    uint64_t socket = holders_inode(link, "socket:["), pipe = holders_inode(link, "pipe:[");
    if (socket)
        add(scan, socket, HOLDERS_SOCKET);
    else if (pipe && fstatat(scan->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
        add(scan, pipe, status.st_mode & S_IWUSR ? HOLDERS_PIPE_WRITER : HOLDERS_PIPE_READER);
}

static void scan_process(struct scan *scan, pid_t pid, pid_t tid)
{
    scan->pid = pid;
    scan->folder = goes_on(scan) ? os_open("/proc/%d/fd", tid) : -1;
    if (scan->folder >= 0) {
        visit_descriptor(scan, 0);
        os_each_number(scan->folder, visit_descriptor, scan);
    }
    os_close(&scan->folder);
}

static void visit_stranger(void *context, pid_t pid)
{
    struct scan *scan = context;

    /* A command inherits its standard files from profd, which never uses them. */
    if (pid != getpid() && !tasks_is_own(scan->tasks, pid) && !processes_find(scan->tasks, pid))
        scan_process(scan, pid, pid);
}

struct holder holders_find(struct holders *holders, const struct tasks *tasks, uint64_t inode,
                           enum holders_end end, uint64_t not_before_ns, bool everywhere)
{
    struct scan scan = {.holders = holders,
                        .tasks = tasks,
                        .until_cpu_ns = budget_clock_ns() + SCAN_MAX_NS,
                        .is_cut = !holders->is_whole};
    uint64_t key = inode << 2 | end;
    bool is_stale = holders->scanned_ns < not_before_ns;

    if (!holders->round || (is_stale && (everywhere || os_now_ns() >= holders->rested_ns))) {
        is_stale = false;
        holders->round++;
        holders->count = 0;
        holders->scanned_ns = os_now_ns();
        holders->has_strangers = scan.is_cut = false;
        for (const struct process *process = tasks->processes; process; process = process->next)
            scan_process(&scan, process->pid,
                         process->threads ? process->threads->tid : process->pid);
        holders->rested_ns = holders->scanned_ns +
                             REST_FACTOR * (budget_clock_ns() + SCAN_MAX_NS - scan.until_cpu_ns);
    }
    if (!is_stale && (everywhere || slot_of(holders, key)->round != holders->round) &&
        !holders->has_strangers && !tasks->target.inside) {
        int fd = os_open("/proc");
        if (fd >= 0)
            os_each_number(fd, visit_stranger, &scan);
        os_close(&fd);
        holders->has_strangers = true;
    }
    holders->is_whole = !scan.is_cut;
    const struct holder *slot = slot_of(holders, key);
    holders->was_resting = is_stale && slot->round != holders->round;
    return slot->round == holders->round ? *slot : (struct holder){0};
}
