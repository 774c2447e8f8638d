/* The timer engine's signal. */
#include "client/sampler/timer_signal.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "client/os/memory.h"
#include "client/os/proc.h"
#include "client/os/signals.h"
#include "client/sampler/cpu.h"

enum {
    SAMPLES = 128,
    TIMERS_MAX = 32768,
    FREE = 0,
    WRITING,
    READY,
};

#define LOAD(field) __atomic_load_n(&shared.field, __ATOMIC_ACQUIRE)
#define STORE(field, value) __atomic_store_n(&shared.field, value, __ATOMIC_RELEASE)

/* Both are ignored by default, so a host that resets its handlers or calls exec comes to no harm.
 */
static const int candidates[] = {SIGURG, SIGWINCH};

/* Never unmapped: a handler may be running at any moment. */
struct store {
    struct timer_sample samples[SAMPLES];
    int timers[TIMERS_MAX]; /* each ID plus one */
};

static struct {
    struct store *store;
    int number;
    uint64_t yielded; /* a bit for each signal that the host has asked for */
    uint32_t stack_bytes, epoch, unloads, timer_count, dropped;
    bool guarded;
} shared;

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct store *store = LOAD(store);
    int saved_errno = errno;

    (void)number;
    if (!store || info->si_code != SI_TIMER || info->si_value.sival_ptr != &shared)
        return;
    for (struct timer_sample *sample = store->samples; sample < store->samples + SAMPLES;
         sample++) {
        if (!__atomic_compare_exchange_n(&sample->state, &(int){FREE}, WRITING, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        struct wire_stack *head = &sample->head;
        head->state =
            cpu_registers_from_signal(context, head) ? WIRE_STATE_KERNEL : WIRE_STATE_USER;
        head->time_ns = os_now_ns();
        head->tid = (uint32_t)gettid();
        sample->cpu_ns = os_clock_ns(CLOCK_THREAD_CPUTIME_ID);
        /* Through the kernel, since nobody knows where this stack ends. */
        ssize_t size = os_read_memory((pid_t)head->tid, head->registers[CPU_SP], sample->stack,
                                      LOAD(stack_bytes));
        head->stack_bytes = size > 0 ? (uint32_t)size : 0;
        __atomic_store_n(&sample->state, READY, __ATOMIC_RELEASE);
        errno = saved_errno;
        return;
    }
    __atomic_fetch_add(&shared.dropped, 1, __ATOMIC_RELAXED);
}

static bool install(int number)
{
    /* Go crashes without SA_ONSTACK. No handler of the host's may run inside ours, and leave it. */
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    struct sigaction found;

    sigfillset(&ours.sa_mask);
    if (LOAD(yielded) & 1ull << number || os_sigaction(number, NULL, &found) < 0)
        return false;
    if (found.sa_sigaction == on_signal)
        return true;
    if ((found.sa_handler != SIG_DFL && found.sa_handler != SIG_IGN) ||
        os_sigaction(number, &ours, &found) < 0)
        return false;
    if (found.sa_handler == SIG_DFL || found.sa_handler == SIG_IGN)
        return true;
    /* The host installed its own between our two calls. */
    os_sigaction(number, &found, NULL);
    return false;
}

static void uninstall(int number)
{
    struct sigaction found;
    if (os_sigaction(number, NULL, &found) == 0 && found.sa_sigaction == on_signal)
        os_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
}

static void stop_timers(void)
{
    struct store *store = LOAD(store);
    for (uint32_t i = 0; store && i < LOAD(timer_count); i++) {
        int id = __atomic_load_n(&store->timers[i], __ATOMIC_ACQUIRE) - 1;
        if (id >= 0)
            syscall(SYS_timer_settime, id, 0, &(struct itimerspec){{0, 0}, {0, 0}}, NULL);
    }
}

int timer_signal_claim(uint32_t stack_bytes)
{
    int current = LOAD(number);

    if (!LOAD(store))
        STORE(store, os_pages_new(sizeof(struct store)));
    if (!LOAD(store))
        return -ENOMEM;
    STORE(stack_bytes, stack_bytes);
    if (current && install(current))
        return current;
    stop_timers();
    STORE(number, 0);
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        if (install(candidates[i])) {
            __atomic_fetch_add(&shared.epoch, 1, __ATOMIC_RELEASE);
            STORE(number, candidates[i]);
            return candidates[i];
        }
    }
    return -EBUSY;
}

void timer_signal_release(void)
{
    int number = __atomic_exchange_n(&shared.number, 0, __ATOMIC_ACQ_REL);
    if (number) {
        stop_timers();
        uninstall(number);
    }
}

int timer_signal_number(void)
{
    return LOAD(number);
}

bool timer_signal_is_handler(void (*handler)(int))
{
    return (struct sigaction){.sa_handler = handler}.sa_sigaction == on_signal;
}

void timer_signal_yield(int number)
{
    int saved_errno = errno;
    if (number == SIGURG || number == SIGWINCH)
        __atomic_fetch_or(&shared.yielded, 1ull << number, __ATOMIC_SEQ_CST);
    if (number == LOAD(number))
        timer_signal_release();
    errno = saved_errno;
}

int timer_signal_arm(clockid_t clock, pid_t tid, uint64_t interval_ns)
{
    struct {
        union sigval value;
        int number, notify, tid, padding[11];
    } event = {
        .value.sival_ptr = &shared, .number = LOAD(number), .notify = SIGEV_THREAD_ID, .tid = tid};
    struct timespec interval = {(time_t)(interval_ns / OS_SECOND), (long)(interval_ns % OS_SECOND)};
    struct store *store = LOAD(store);
    uint32_t place = 0;
    int id;

    while (place < shared.timer_count && store->timers[place])
        place++;
    if (!event.number || place == TIMERS_MAX)
        return -EAGAIN;
    if (syscall(SYS_timer_create, clock, &event, &id) < 0)
        return -errno;
    __atomic_store_n(&store->timers[place], id + 1, __ATOMIC_SEQ_CST);
    if (place == shared.timer_count)
        STORE(timer_count, place + 1);
    syscall(SYS_timer_settime, id, 0, &(struct itimerspec){interval, interval}, NULL);
    if (LOAD(number) != event.number)
        stop_timers();
    return id;
}

void timer_signal_disarm(int id)
{
    struct store *store = LOAD(store);
    for (uint32_t place = 0; place < shared.timer_count; place++)
        if (store->timers[place] == id + 1)
            __atomic_store_n(&store->timers[place], 0, __ATOMIC_RELEASE);
    syscall(SYS_timer_delete, id);
}

void timer_signal_discard(void)
{
    int number = LOAD(number);
    /* Going back to a default that ignores the signal drops it from every queue. */
    if (number) {
        uninstall(number);
        install(number);
    }
}

uint64_t timer_signal_collect(void (*take)(void *context, struct timer_sample *sample),
                              void *context)
{
    struct store *store = LOAD(store);
    for (;;) {
        struct timer_sample *oldest = NULL;
        for (struct timer_sample *sample = store->samples; sample < store->samples + SAMPLES;
             sample++) {
            /* They are taken in order, so past the first that was never used all are free. */
            int state = __atomic_load_n(&sample->state, __ATOMIC_ACQUIRE);
            if (state == FREE && !sample->cpu_ns)
                break;
            if (state == READY && (!oldest || sample->head.time_ns < oldest->head.time_ns))
                oldest = sample;
        }
        if (!oldest)
            return __atomic_exchange_n(&shared.dropped, 0, __ATOMIC_RELAXED);
        take(context, oldest);
        __atomic_store_n(&oldest->state, FREE, __ATOMIC_RELEASE);
    }
}

uint32_t timer_signal_epoch(void)
{
    return LOAD(epoch);
}

void timer_signal_after_fork(void)
{
    STORE(store, NULL);
    STORE(timer_count, 0);
    STORE(dropped, 0);
}

void timer_signal_set_guarded(void)
{
    STORE(guarded, true);
}

bool timer_signal_is_guarded(void)
{
    return LOAD(guarded);
}

void timer_signal_count_unload(void)
{
    __atomic_fetch_add(&shared.unloads, 1, __ATOMIC_RELEASE);
}

uint32_t timer_signal_unloads(void)
{
    return LOAD(unloads);
}
