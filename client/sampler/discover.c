/* Looks for new threads, processes and mappings, where no perf events tell of them. */
#include <sys/stat.h>

#include "client/sampler/state.h"
#include "client/sampler/timer_signal.h"

#define SCAN_EVERY_NS OS_SECOND
#define MAPS_EVERY_NS (250 * OS_MS)

enum {
    MAPS_COST_SHARE = 50 /* reading the mappings takes at most this part of the time */
};

static void check_mappings(struct sampler *sampler, struct process *process, uint64_t now_ns)
{
    struct process_pages pages;
    uint32_t unloads = timer_signal_unloads();

    if (!process->usage_due || now_ns < process->maps_allowed_ns ||
        !processes_read_pages(sampler, process, &pages))
        return;
    if (pages.mapped == process->mapped_pages && unloads == process->unloads_seen &&
        now_ns < process->maps_due_ns)
        return;
    process->mapped_pages = pages.mapped;
    process->unloads_seen = unloads;
    uint64_t cpu_before_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    mappings_scan(sampler, process);
    uint64_t cost_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    process->maps_allowed_ns = now_ns + least(cost_ns * MAPS_COST_SHARE, MAPS_EVERY_NS);
    /* One change often brings another that leaves the size as it is: look again soon. */
    process->maps_due_ns =
        now_ns < process->maps_due_ns ? process->maps_allowed_ns : now_ns + MAPS_EVERY_NS;
}

void discover_changes(struct sampler *sampler, uint64_t now_ns)
{
    for (struct process *process = sampler->processes; process; process = process->next) {
        struct stat tasks;
        /* The folder has a link for each thread, and two of its own. */
        bool same_count = process->tasks_fd >= 0 && fstat(process->tasks_fd, &tasks) == 0 &&
                          tasks.st_nlink == process->listed_threads + 2;
        if (!same_count || process->end_ns != process->scanned_end_ns ||
            now_ns >= process->scan_due_ns) {
            processes_scan(sampler, process);
            process->scanned_end_ns = process->end_ns;
            process->scan_due_ns = now_ns + SCAN_EVERY_NS;
        }
        check_mappings(sampler, process, now_ns);
    }
}
