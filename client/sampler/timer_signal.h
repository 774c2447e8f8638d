/*
 * The timer engine's signal: its handler, the samples that it leaves, and how it gets out of the
 * host's way. There is one per process, so this state is global. All of it is async-signal-safe.
 */
#ifndef PROFD_SAMPLER_TIMER_SIGNAL_H
#define PROFD_SAMPLER_TIMER_SIGNAL_H

#include <signal.h>
#include <stdbool.h>
#include <time.h>

#include "schema/wire.h"

struct timer_sample {
    int state; /* atomic */
    uint64_t cpu_ns;
    struct wire_stack head;
    uint8_t stack[WIRE_SAMPLE_STACK_MAX];
};

/* Installs the handler on a signal that the host does not use. Returns it, or a negative errno. */
int timer_signal_claim(uint32_t stack_bytes);
void timer_signal_release(void);

/* The signal in use, or 0. */
int timer_signal_number(void);

bool timer_signal_is_handler(void (*handler)(int));

/* The host wants this signal for itself. On return no timer sends it, and the handler is gone. */
void timer_signal_yield(int number);

/* Creates a timer on a thread's CPU clock. Returns its ID, or a negative errno. */
int timer_signal_arm(clockid_t clock, pid_t tid, uint64_t interval_ns);
void timer_signal_disarm(int id);
/* Throws away the signal wherever it is pending because a thread blocks it. */
void timer_signal_discard(void);

/* Hands over each waiting sample. Returns how many found no room since the last call. */
uint64_t timer_signal_collect(void (*take)(void *context, struct timer_sample *sample),
                              void *context);

/* Counts claims, so that timers from before one can be told from those after it. */
uint32_t timer_signal_epoch(void);

void timer_signal_after_fork(void);

/* The preload library says that it keeps the signal unblocked, and when a library was unloaded. */
void timer_signal_set_guarded(void);
bool timer_signal_is_guarded(void);
void timer_signal_count_unload(void);
uint32_t timer_signal_unloads(void);

#endif
