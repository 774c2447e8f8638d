/* The timer engine: a timer on each thread's CPU clock, which fires only while the thread runs. */
#include <stdio.h>

#include "client/sampler/state.h"
#include "client/sampler/timer_signal.h"

enum {
    OVERDUE_TICKS = 3
};

int timer_open(struct sampler *sampler, char message[SAMPLER_MESSAGE_SIZE])
{
    int status = timer_signal_claim(sampler->quality.stack_bytes);
    if (status < 0)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "the timer engine needs SIGURG or SIGWINCH, and the program handles both; "
                 "use the perf engine");
    return status < 0 ? status : 0;
}

void timer_close(void)
{
    timer_signal_release();
}

static void take(void *context, struct timer_sample *sample)
{
    struct sampler *sampler = context;
    struct thread *thread = threads_find(sampler, (pid_t)sample->head.tid);

    if (!thread || thread->skipped || sample->head.time_ns < thread->start_ns)
        return;
    /* It stands for the CPU time since the last one, less any that has been given up on. */
    sample->head.weight_ns =
        least(excess(sample->cpu_ns, thread->timer.sampled_cpu_ns), sampler->rules.gap_ns);
    thread->timer.sampled_cpu_ns = thread->timer.checked_cpu_ns = sample->cpu_ns;
    ledger_sample(sampler, thread, &sample->head, sample->stack, NULL);
}

void timer_collect(struct sampler *sampler)
{
    uint64_t dropped = timer_signal_collect(take, sampler);
    sampler->quality.samples_taken += dropped;
    sampler->quality.samples_lost += dropped;

    /* The host may have reset the handler, or have taken the signal for itself. */
    if (timer_signal_claim(sampler->quality.stack_bytes) < 0 && !sampler->noted_signals) {
        sampler->noted_signals = true;
        sampler_note(sampler, 0,
                     "Running threads are no longer sampled: the program took both SIGURG and "
                     "SIGWINCH for itself. The perf engine needs no signal.");
    }
}

void timer_forget(struct thread *thread)
{
    if (thread->timer.id >= 0)
        timer_signal_disarm(thread->timer.id);
    thread->timer.id = -1;
}

/*
 * A signal that waits behind a thread's mask would cut short its next ppoll, or come out of its
 * sigwait. So such a thread has no timer. Under the preload library only a raw system call can
 * block the signal, and it is enough to look when a sample is overdue.
 */
void timer_watch(struct sampler *sampler, struct thread *thread, uint64_t cpu_ns)
{
    int number = timer_signal_number();
    uint64_t patience_ns = timer_signal_is_guarded()
                               ? sampler->rules.interval_ns + OVERDUE_TICKS * sampler->tick_ns
                               : 0;

    if (thread->timer.epoch != timer_signal_epoch()) {
        timer_forget(thread);
        thread->timer.epoch = timer_signal_epoch();
    } else if (excess(cpu_ns, thread->timer.checked_cpu_ns) <=
               (thread->timer.id < 0 ? 0 : patience_ns)) {
        return;
    }
    thread->timer.checked_cpu_ns = cpu_ns;
    if (!number || thread->skipped)
        return;
    if (os_task_status(thread->process->pid, thread->tid, "\nSigBlk:", 16) & 1ull << (number - 1)) {
        if (thread->timer.id >= 0) {
            timer_forget(thread);
            timer_signal_discard();
        }
    } else if (thread->timer.id < 0) {
        int id = timer_signal_arm(threads_cpu_clock(thread->tid), thread->tid,
                                  sampler->rules.interval_ns);
        thread->timer.id = id < 0 ? -1 : id;
        thread->timer.sampled_cpu_ns = cpu_ns;
    }
}
