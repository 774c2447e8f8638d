/* Copies the data of a thread that is running, twice in one system call. */
#include "client/scripts/snapshot.h"

#include <string.h>
#include <sys/uio.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/syscall.h"

enum {
    IDLE_WALKS_MAX = 32,
    /* Reading so many bytes costs about as much as one more range. */
    GAP_BYTES_MAX = 512,
    STALL_PIECES_MAX = 6,
};

static void note_time(struct script_plan *plan, uint64_t took_ns, size_t pieces)
{
    uint64_t usual_ns = plan->piece_ns ?: took_ns / pieces;

    plan->piece_ns = (7 * usual_ns + least(took_ns / pieces, usual_ns * 3 / 2)) / 8;
    plan->was_stalled = took_ns > (pieces + STALL_PIECES_MAX) * usual_ns;
}

void script_snapshot_take(struct script_snapshot *snapshot, struct script_plan *plan, pid_t tid)
{
    struct iovec here[2 * SCRIPT_RANGES_MAX], there[2 * SCRIPT_RANGES_MAX];
    size_t used = 0, total = 0, middle = plan->count - 1;

    script_memory_begin(&snapshot->before, tid);
    script_memory_begin(&snapshot->after, tid);
    for (size_t i = 0; i < plan->count && used + plan->items[i].range.size <= SCRIPT_SNAPSHOT_BYTES;
         i++) {
        struct script_range range = plan->items[i].range;
        there[middle - i] = there[middle + i] =
            (struct iovec){(void *)(uintptr_t)range.address, range.size};
        here[middle - i] = (struct iovec){snapshot->bytes[0] + used, range.size};
        here[middle + i] = (struct iovec){snapshot->bytes[1] + used, range.size};
        script_memory_add_copy(&snapshot->before, range, here[middle - i].iov_base);
        script_memory_add_copy(&snapshot->after, range, here[middle + i].iov_base);
        used += range.size;
        total += (i ? 2ul : 1ul) * range.size;
    }
    size_t pieces = 2 * plan->count - 1;
    uint64_t start_ns = os_now_ns();
    if (plan->count && snapshot->after.copy_count == plan->count &&
        OS_SYSCALL(SYS_process_vm_readv, tid, here, pieces, there, pieces, 0) == (long)total)
        note_time(plan, os_now_ns() - start_ns, pieces);
    else
        plan->count = snapshot->before.copy_count = snapshot->after.copy_count = 0;
}

static void put_second(struct script_plan *plan, size_t replaced, struct script_planned item)
{
    memmove(plan->items + 2, plan->items + 1, (replaced - 1) * sizeof item);
    plan->items[1] = item;
}

void script_plan_promote(struct script_plan *plan, uint64_t address)
{
    for (size_t i = 1; i < plan->count; i++) {
        if (address - plan->items[i].range.address < plan->items[i].range.size) {
            put_second(plan, i, plan->items[i]);
            return;
        }
    }
}

/* The first stays as it is, so that it takes as short a time as it can to read. */
static bool join(struct script_plan *plan, struct script_range range)
{
    for (struct script_planned *item = plan->items + 1; item < plan->items + plan->count; item++) {
        uint64_t start = least(item->range.address, range.address);
        uint64_t end = most(item->range.address + item->range.size, range.address + range.size);
        if (end - start <= (uint64_t)item->range.size + range.size + GAP_BYTES_MAX) {
            *item = (struct script_planned){.range = {start, (uint32_t)(end - start)}};
            return true;
        }
    }
    return false;
}

void script_snapshot_learn(const struct script_snapshot *snapshot, struct script_plan *plan)
{
    const struct script_memory *memory = &snapshot->after;
    size_t kept = 0, first = 0;

    for (size_t i = 0; i < plan->count; i++) {
        struct script_planned item = plan->items[i];
        item.idle_walks = memory->copies[i].was_used ? 0 : item.idle_walks + 1;
        if (item.idle_walks < IDLE_WALKS_MAX || !i)
            plan->items[kept++] = item;
    }
    plan->count = kept;
    if (!kept && memory->miss_count)
        plan->items[plan->count++] = (struct script_planned){.range = memory->misses[first++]};
    /* A walk starts at the leaf, which changes soonest, and so belongs next to the first range. */
    for (size_t i = least(memory->miss_count, SCRIPT_RANGES_MAX); i-- > first;) {
        if (join(plan, memory->misses[i]))
            continue;
        plan->count = least(plan->count + 1, SCRIPT_RANGES_MAX);
        put_second(plan, plan->count - 1, (struct script_planned){.range = memory->misses[i]});
    }
}
