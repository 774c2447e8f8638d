/* Writes lock waits, with the waiter's stack, to the calling thread's ring. */
#include "client/trace/waits.h"

#include <errno.h>
#include <pthread.h>

#include "client/os/proc.h"

/* Stacks are large, so they give way long before the waits themselves would have to. */
static size_t stack_bytes_wanted(const struct trace_ring *ring, uint64_t sp)
{
    uint64_t top = (uintptr_t)pthread_self(); /* a thread's stack ends just below this */

    if (ring->head - atomic_load_explicit(&ring->slot->tail, memory_order_relaxed) >
        TRACE_RING_SIZE / 2)
        return 0;
    return top > sp && top - sp < TRACE_STACK_MAX ? top - sp : TRACE_STACK_MAX;
}

/* Through the kernel, which stops where the stack ends: a coroutine's may end anywhere. */
static uint32_t copy_stack(uint32_t tid, void *to, uint64_t sp, size_t size)
{
    int error = errno;
    ssize_t copied = size ? os_read_memory((pid_t)tid, sp, to, size) : 0;

    errno = error;
    return copied > 0 ? (uint32_t)copied / WIRE_ALIGN * WIRE_ALIGN : 0;
}

static void end_wait(struct trace_thread *thread, enum trace_wait_outcome outcome)
{
    if (thread->awaited_lock)
        trace_ring_mark(&thread->ring, TRACE_WAIT_END, outcome, TRACE_ROOM_RESERVED);
    thread->awaited_lock = 0;
}

void trace_wait_begin(struct trace_wait *wait, const char *name)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_COUNTED);
    if (!thread)
        return;
    if (thread->awaited_lock == wait->lock) {
        trace_exit();
        return;
    }
    end_wait(thread, TRACE_WAIT_OVER);

    struct trace_tail tail = {wait, sizeof *wait, {name}, 1, 0};
    size_t before_stack = trace_record_size(trace_tail_size(&tail)) - sizeof(struct trace_record);
    size_t wanted = stack_bytes_wanted(&thread->ring, wait->sp);
    struct trace_record *record =
        trace_ring_reserve(&thread->ring, before_stack + wanted, TRACE_ROOM_ORDINARY);
    if (record) {
        uint8_t *stack = (uint8_t *)(record + 1) + before_stack;
        wait->stack_bytes = copy_stack(thread->tid, stack, wait->sp, wanted);
        trace_tail_copy(record + 1, before_stack, &tail);
        trace_ring_commit(&thread->ring, record, TRACE_WAIT, 0, before_stack + wait->stack_bytes);
        thread->awaited_lock = wait->lock;
    }
    trace_exit();
}

void trace_wait_end(const void *lock, enum trace_wait_outcome outcome)
{
    struct trace_thread *thread = trace_thread_known();
    if (!thread || thread->awaited_lock != (uintptr_t)lock || !trace_enter(TRACE_LOSS_IGNORED))
        return;
    end_wait(thread, outcome);
    trace_exit();
}

void trace_acquire(const void *lock, const char *name)
{
    struct trace_wait wait = {.lock = (uintptr_t)lock};
    struct trace_thread *thread = trace_enter(TRACE_LOSS_COUNTED);
    if (!thread)
        return;
    trace_ring_write(&thread->ring, TRACE_ACQUIRE,
                     &(struct trace_tail){&wait, sizeof wait, {name}, 1, 0}, TRACE_ROOM_ORDINARY);
    trace_exit();
}
