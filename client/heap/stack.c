/* Copies the caller's stack: directly where its bounds are known, else through the kernel. */
#include "client/heap/stack.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/uio.h>

#include "client/os/arithmetic.h"
#include "client/os/syscall.h"
#include "client/os/thread_local.h"
#include "schema/heap.h"

enum {
    /* The kernel maps nothing this close to the main thread's stack. */
    MAIN_STACK_BYTES_MAX = 128 << 20,
    OUTER_FRAME_BYTES = 64,
};

extern void *__libc_stack_end __attribute__((weak));

static uintptr_t main_low, main_high;

/* The lowest address from which a copy has reached the top of this thread's stack; or 0. */
static OS_THREAD_LOCAL uintptr_t proven_low;

void heap_stack_prepare(void)
{
    uintptr_t top = getauxval(AT_RANDOM);
    struct rlimit limit = {0};

    OS_SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    main_low = top - least(limit.rlim_cur, MAIN_STACK_BYTES_MAX);
    main_high =
        &__libc_stack_end ? least((uintptr_t)__libc_stack_end + OUTER_FRAME_BYTES, top) : top;
}

static bool is_main(uintptr_t sp)
{
    return sp >= main_low && sp < main_high;
}

/* Another thread's stack ends just below its descriptor. A coroutine's may end anywhere. */
size_t heap_stack_bytes(uintptr_t sp)
{
    uintptr_t top = is_main(sp) ? main_high : (uintptr_t)pthread_self();
    return least(top - sp, HEAP_STACK_MAX) / WIRE_ALIGN * WIRE_ALIGN;
}

size_t heap_stack_copy(uint32_t tid, void *to, uintptr_t sp, size_t size)
{
    uintptr_t top = (uintptr_t)pthread_self();

    if (!is_main(sp) && !(proven_low && sp >= proven_low && sp < top)) {
        struct iovec here = {to, size}, there = {(void *)sp, size};
        long copied = tid ? OS_SYSCALL(SYS_process_vm_readv, tid, &here, 1, &there, 1, 0) : 0;
        /* The main thread's descriptor lies among other mappings, which may go. */
        if (copied > 0 && sp + (size_t)copied == top && OS_SYSCALL(SYS_getpid) != tid)
            proven_low = sp / CPU_PAGE_MIN * CPU_PAGE_MIN;
        if (copied > 0)
            return (size_t)copied;
        size = least(size, -sp % CPU_PAGE_MIN);
    }
    cpu_copy(to, (const void *)sp, size);
    return size;
}
