/* Starts and ends a client's two threads, at the least cost to its host. */
#include "client/api/own_threads.h"

#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "client/guest/lives.h"
#include "client/os/futex.h"
#include "client/tasks/target.h"

#define FOREVER_NS (3600 * OS_SECOND)
#define ENDING_NS (OS_MS / 20)

enum {
    STACK_BYTES = 256 << 10
};

enum stage {
    STARTING,
    KEEPER_IS_READY,
    SAMPLER_IS_DONE,
};

static struct {
    void (*sample)(void);
    pid_t *tids;
    uint32_t stage;
    size_t stack_bytes;
} own;

static void reach(enum stage stage)
{
    for (uint32_t seen = __atomic_load_n(&own.stage, __ATOMIC_RELAXED); seen < stage;)
        __atomic_compare_exchange_n(&own.stage, &seen, stage, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
    os_futex_wake(&own.stage);
}

static void await(enum stage stage)
{
    for (uint32_t seen; (seen = __atomic_load_n(&own.stage, __ATOMIC_ACQUIRE)) < stage;)
        os_futex_wait(&own.stage, seen, FOREVER_NS);
}

/* Both are detached, since ThreadSanitizer calls a thread leaked that ends and is not joined. */
static void await_end(const pid_t *tid)
{
    while (*tid != gettid() && OS_SYSCALL(SYS_tgkill, getpid(), *tid, 0) == 0)
        os_futex_wait(&own.stage, SAMPLER_IS_DONE, ENDING_NS);
}

static void *run_sampler(void *unused)
{
    prctl(PR_SET_NAME, SAMPLER_THREAD_NAME);
    own.tids[0] = gettid();
    own.sample();
    reach(SAMPLER_IS_DONE);
    return unused;
}

static void *run_keeper(void *unused)
{
    prctl(PR_SET_NAME, SAMPLER_KEEPER_NAME);
    own.tids[1] = gettid();
    reach(KEEPER_IS_READY);
    await(SAMPLER_IS_DONE);
    await_end(&own.tids[0]);
    return unused;
}

/* The C library takes the host's thread-local storage out of each stack. */
static int add_thread_local_bytes(struct dl_phdr_info *file, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (int i = 0; i < file->dlpi_phnum; i++)
        if (file->dlpi_phdr[i].p_type == PT_TLS)
            own.stack_bytes += file->dlpi_phdr[i].p_memsz;
    return 0;
}

/* The caller creates both: a thread of ours that allocated would get an arena of 64 MiB. */
static int create(void *(*run)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, own.stack_bytes);
    uint64_t mask = os_mask_signals(SIG_SETMASK, UINT64_MAX & ~OS_LIBC_SIGNALS);
    guest_creates_own_threads = true;
    int error = pthread_create(&thread, &attributes, run, NULL);
    guest_creates_own_threads = false;
    os_mask_signals(SIG_SETMASK, mask);
    pthread_attr_destroy(&attributes);
    return -error;
}

int own_threads_start(void (*sample)(void), pid_t tids[2])
{
    /* Once, since a forked child may find the loader's lock taken. */
    if (!own.stack_bytes) {
        own.stack_bytes = STACK_BYTES;
        dl_iterate_phdr(add_thread_local_bytes, NULL);
    }
    own.sample = sample;
    own.tids = tids;
    own.stage = STARTING;
    tids[0] = tids[1] = 0;
    int status = create(run_keeper);
    if (status < 0)
        return status;
    await(KEEPER_IS_READY);
    if ((status = create(run_sampler)) < 0) {
        reach(SAMPLER_IS_DONE);
        own_threads_join();
    }
    return status;
}

void own_threads_join(void)
{
    await(SAMPLER_IS_DONE);
    await_end(&own.tids[1]);
}
