/* The guest's table of the host's threads. */
#include "client/guest/threads.h"

#include "client/os/memory.h"

enum {
    BLOCK_BYTES = 4096,
    BLOCK_THREADS = (BLOCK_BYTES - sizeof(void *)) / sizeof(struct guest_thread),
};

/* Aligned to its size, so that an entry leads to its block. */
struct block {
    _Alignas(BLOCK_BYTES) struct guest_thread threads[BLOCK_THREADS];
    struct block *next;
};

OS_THREAD_LOCAL struct guest_thread *guest_self;

static struct block first;

static struct block *block_of(const struct guest_thread *thread)
{
    return (struct block *)((uintptr_t)thread & -(uintptr_t)BLOCK_BYTES);
}

/* Free ones too. */
static struct guest_thread *next_entry(struct guest_thread *thread)
{
    if (!thread)
        return first.threads;
    struct block *block = block_of(thread);
    if (++thread < block->threads + BLOCK_THREADS)
        return thread;
    return block->next ? block->next->threads : NULL;
}

struct guest_thread *guest_threads_next(struct guest_thread *thread)
{
    do
        thread = next_entry(thread);
    while (thread && !thread->tid);
    return thread;
}

struct guest_thread *guest_threads_find(pid_t tid)
{
    struct guest_thread *thread = NULL;

    do
        thread = next_entry(thread);
    while (thread && thread->tid != tid);
    return thread;
}

struct guest_thread *guest_threads_add(pid_t tid)
{
    struct guest_thread *thread = guest_threads_find(0);

    if (!thread) {
        struct block *block = os_map(sizeof *block, -1);
        if (!block)
            return NULL;
        block->next = first.next;
        first.next = block;
        thread = block->threads;
    }
    thread->tid = tid;
    thread->timer = -1;
    thread->is_adopted = thread->blocks_ticks = false;
    thread->hidden_signal = 0;
    thread->event = (__typeof__(thread->event)){.descriptor = -1};
    thread->stack = (struct guest_stack){0};
    thread->hosts_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    return thread;
}

void guest_threads_remove(struct guest_thread *thread)
{
    thread->tid = 0;
}
