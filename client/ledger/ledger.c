/* Accounts for every nanosecond of one thread. */
#include "client/ledger/ledger.h"

#include <string.h>

#include "client/ledger/slices.h"
#include "client/os/arithmetic.h"
#include "client/os/clock.h"

/* The most CPU time that one switch can hide from the switch records. */
#define SWITCH_COST_MAX_NS (OS_MS / 10)
/* A sleep shorter than this may be missed unless the sampler looks often. */
#define BRIEF_SLEEP_NS (40 * OS_MS)
/* The most that a sleep which is caught may stand for. */
#define LOOK_MAX_NS (20 * OS_MS)
#define ALERT_FOR_NS (60 * OS_MS)

enum {
    /* Threads that share a CPU can hand a sampling timer to each other, phase and all. */
    CREDIT_INTERVALS_MAX = 16,
    CREDIT_SHARE_OF_CPU = 64,
    STOLEN_INTERVALS_MAX = 8,
    POOLED_SLEEP_INTERVALS_MAX = 8,
    BLIND_FACTOR_MAX = 4,
    WAKING_SHARE_OF_INTERVAL = 8, /* a shorter wait for a CPU is only summed */
};

struct sleep {
    uint64_t start_ns, end_ns;
    uint64_t read_until_ns; /* when the copy of its stack was complete; 0 if there is none */
    uint64_t since_look_ns, blind_ns; /* of the look that caught it: it had to outlast the second */
    bool tried, announced, fills_copy;
};

struct ledger {
    struct ledger_common *common;
    struct slices slices;
    enum ledger_activity activity;
    uint64_t start_ns, cursor_ns;

    /* A run is sent in pieces, so that a live profile shows it. */
    bool in_run, run_continues;
    enum wire_slice_stack latest; /* what its latest CPU time in this run lies under */
    uint32_t piece_sleeps;
    uint64_t piece_start_ns, piece_cpu_ns, piece_slept_ns;

    struct sleep sleep;
    struct sleep ended; /* kept until the clocks have said when the thread really woke */

    /* Spells shorter than an interval, summed until they are worth a record. */
    uint64_t preempted_ns, waking_ns, missed_ns, kernel_ns;
    bool is_waking; /* it waits for a CPU, and has had none since its sleep */

    /* The totals so far, and what the thread's own clocks say that they lack. */
    uint64_t cpu_ns, wait_ns, kernel_gaps_ns, user_gaps_ns, owed_cpu_ns, owed_wait_ns;
    uint64_t stolen_ns; /* taken out of its CPU time, and not yet out of its samples */
    int64_t cpu_base_ns, wait_base_ns;
    bool has_base, base_is_exact, gaps_are_kernel, holds_gaps;

    float user_share_of_gaps;
    uint32_t timer;
    int64_t unsampled_ns[]; /* CPU time that each timer has counted and no sample has claimed */
};

size_t ledger_size(const struct ledger_rules *rules)
{
    return sizeof(struct ledger) + rules->timers * sizeof(int64_t);
}

void ledger_begin(struct ledger *ledger, struct ledger_common *common, pid_t tid, uint64_t time_ns,
                  enum ledger_activity activity, bool is_newborn)
{
    *ledger = (struct ledger){.common = common,
                              .slices = {.stream = common->stream, .tid = (uint32_t)tid},
                              .activity = activity,
                              .start_ns = time_ns,
                              .cursor_ns = time_ns,
                              .in_run = activity != LEDGER_ASLEEP,
                              .piece_start_ns = time_ns,
                              .sleep.start_ns = time_ns,
                              .has_base = is_newborn,
                              .base_is_exact = is_newborn,
                              .gaps_are_kernel = common->rules.gaps_are_kernel};
    memset(ledger->unsampled_ns, 0, common->rules.timers * sizeof(int64_t));
}

enum ledger_activity ledger_activity(const struct ledger *ledger)
{
    return ledger->activity;
}

uint64_t ledger_cursor_ns(const struct ledger *ledger)
{
    return ledger->cursor_ns;
}

uint64_t ledger_sleep_start_ns(const struct ledger *ledger)
{
    return ledger->sleep.start_ns;
}

uint64_t ledger_cpu_ns(const struct ledger *ledger)
{
    return ledger->cpu_ns;
}

uint64_t ledger_kernel_gaps_ns(const struct ledger *ledger)
{
    return ledger->kernel_gaps_ns;
}

uint64_t ledger_user_gaps_ns(const struct ledger *ledger)
{
    return ledger->user_gaps_ns;
}

#define UNDER(in_state, label) ((struct wire_slice){.state = (in_state), .stack = (label)})
#define POOLED(in_state, label)                                                                    \
    ((struct wire_slice){.state = (in_state), .stack = (label), .is_pooled = 1})

/* Sends time that ends at the cursor, and clears its sum, if that has reached at_least_ns. */
static void put_sum(struct ledger *ledger, uint64_t *sum_ns, uint64_t at_least_ns,
                    struct wire_slice slice)
{
    if (!*sum_ns || *sum_ns < at_least_ns)
        return;
    slice.time_ns = most(excess(ledger->cursor_ns, *sum_ns), ledger->start_ns);
    slice.duration_ns = *sum_ns;
    slices_put(&ledger->slices, slice, STREAM_DROPPABLE);
    *sum_ns = 0;
}

static void put_sums(struct ledger *ledger, uint64_t at_least_ns)
{
    put_sum(ledger, &ledger->preempted_ns, at_least_ns,
            (struct wire_slice){.state = WIRE_STATE_PREEMPTED,
                                .stack = (uint8_t)ledger->latest,
                                .is_pooled = ledger->latest == WIRE_SLICE_KERNEL});
    put_sum(ledger, &ledger->waking_ns, at_least_ns,
            POOLED(WIRE_STATE_PREEMPTED, WIRE_SLICE_NOT_SAMPLED));
    put_sum(ledger, &ledger->missed_ns, at_least_ns,
            POOLED(WIRE_STATE_IDLE, WIRE_SLICE_NOT_SAMPLED));
    put_sum(ledger, &ledger->kernel_ns, at_least_ns, POOLED(WIRE_STATE_KERNEL, WIRE_SLICE_KERNEL));
}

/* Moves up to limit_ns of stolen time to Preempted, and returns how much. */
static uint64_t repay_stolen(struct ledger *ledger, uint64_t limit_ns)
{
    uint64_t repaid_ns = least(ledger->stolen_ns, limit_ns);
    ledger->stolen_ns -= repaid_ns;
    ledger->preempted_ns += repaid_ns;
    return repaid_ns;
}

/* Sends the CPU time in which samples were due and none came. */
static void fill_gap(struct ledger *ledger)
{
    const struct ledger_rules *rules = &ledger->common->rules;
    int64_t *unsampled_ns = &ledger->unsampled_ns[ledger->timer];

    if (*unsampled_ns < (int64_t)rules->gap_ns || ledger->holds_gaps)
        return;
    uint64_t gap_ns =
        (((uint64_t)*unsampled_ns - rules->gap_ns) / rules->period_ns + 1) * rules->period_ns;
    *unsampled_ns -= (int64_t)gap_ns;
    gap_ns -= repay_stolen(ledger, gap_ns);
    if (ledger->common->samples_were_lost) {
        put_sum(ledger, &gap_ns, 0, UNDER(WIRE_STATE_USER, WIRE_SLICE_LOST));
    } else if (ledger->gaps_are_kernel) {
        uint64_t user_ns = (uint64_t)((float)gap_ns * ledger->user_share_of_gaps);
        ledger->kernel_gaps_ns += gap_ns;
        gap_ns -= user_ns = least(user_ns, gap_ns);
        ledger->user_gaps_ns += user_ns;
        put_sum(ledger, &user_ns, 0, UNDER(WIRE_STATE_USER, WIRE_SLICE_LAST_SAMPLE));
        ledger->latest = WIRE_SLICE_KERNEL;
        put_sum(ledger, &gap_ns, 0, POOLED(WIRE_STATE_KERNEL, WIRE_SLICE_KERNEL));
    } else {
        put_sum(ledger, &gap_ns, 0, UNDER(WIRE_STATE_USER, WIRE_SLICE_NOT_SAMPLED));
    }
}

/* Takes the CPU time of a switch, which its records leave out, from a spell of limit_ns. */
static uint64_t pay_cpu(struct ledger *ledger, uint64_t limit_ns)
{
    uint64_t paid_ns = least(least(ledger->owed_cpu_ns, SWITCH_COST_MAX_NS), limit_ns);
    ledger->owed_cpu_ns -= paid_ns;
    ledger->cpu_ns += paid_ns;
    ledger->piece_cpu_ns += paid_ns;
    ledger->kernel_ns += paid_ns;
    return paid_ns;
}

/* The wait for a CPU lies under the stack that woke. If that was missed, it is pooled likewise. */
static void put_waking(struct ledger *ledger, const struct sleep *sleep, uint64_t time_ns,
                       uint64_t wait_ns)
{
    if (sleep->read_until_ns &&
        wait_ns >= ledger->common->rules.interval_ns / WAKING_SHARE_OF_INTERVAL)
        slices_put(&ledger->slices,
                   (struct wire_slice){.time_ns = time_ns,
                                       .duration_ns = wait_ns,
                                       .state = WIRE_STATE_PREEMPTED,
                                       .stack = WIRE_SLICE_LAST_SLEEP},
                   STREAM_DROPPABLE);
    else
        ledger->waking_ns += wait_ns;
}

/* Switch records show a thread asleep until it has a CPU. Returns how much earlier it woke. */
static uint64_t pay_waking(struct ledger *ledger, const struct sleep *sleep)
{
    uint64_t slept_ns = sleep->end_ns - sleep->start_ns;
    uint64_t cpu_ns = pay_cpu(ledger, slept_ns);
    uint64_t wait_ns = least(ledger->owed_wait_ns, slept_ns - cpu_ns);

    ledger->owed_wait_ns -= wait_ns;
    ledger->wait_ns += wait_ns;
    put_waking(ledger, sleep, sleep->end_ns - cpu_ns - wait_ns, wait_ns);
    return cpu_ns + wait_ns;
}

/*
 * A look at a random moment is a sample of wall time: it stands for the time since the last one. A
 * sleep that ends while it is being read is dropped, so those that are not make up for it.
 */
static uint64_t missed_like(const struct sleep *sleep)
{
    uint64_t slept_ns = excess(sleep->end_ns, sleep->start_ns);
    uint64_t seen_ns = most(excess(slept_ns, sleep->blind_ns), slept_ns / BLIND_FACTOR_MAX);

    if (!sleep->read_until_ns || slept_ns > LOOK_MAX_NS)
        return 0;
    return excess(seen_ns ? sleep->since_look_ns * slept_ns / seen_ns : sleep->since_look_ns,
                  slept_ns);
}

static struct wire_slice slice_of(const struct ledger *ledger, const struct sleep *sleep)
{
    return (struct wire_slice){
        .time_ns = sleep->start_ns,
        .duration_ns = excess(sleep->end_ns, sleep->start_ns),
        .tid = ledger->slices.tid,
        .state = WIRE_STATE_IDLE,
        .stack = sleep->read_until_ns ? WIRE_SLICE_LAST_SLEEP : WIRE_SLICE_NOT_SAMPLED,
        .suspended = 1,
    };
}

static void put_ended_sleep(struct ledger *ledger)
{
    struct sleep *sleep = &ledger->ended;

    if (!sleep->end_ns)
        return;
    sleep->end_ns -= pay_waking(ledger, sleep);
    ledger->piece_start_ns = sleep->end_ns;
    struct wire_slice slice = slice_of(ledger, sleep);
    slice.stands_for_ns = missed_like(sleep);
    slice.is_pooled =
        !sleep->read_until_ns &&
        slice.duration_ns < POOLED_SLEEP_INTERVALS_MAX * ledger->common->rules.interval_ns;
    slices_put(&ledger->slices, slice, sleep->announced ? STREAM_VITAL : STREAM_DROPPABLE);
    sleep->end_ns = 0;
}

/* Sends the run up to the cursor. If there is no room, a piece that need not end grows instead. */
static void put_piece(struct ledger *ledger, bool ends_run)
{
    struct stream *stream = ledger->common->stream;

    put_ended_sleep(ledger);
    struct wire_run run = {
        .time_ns = ledger->piece_start_ns,
        .duration_ns = ledger->cursor_ns - ledger->piece_start_ns,
        .cpu_ns = ledger->piece_cpu_ns,
        .slept_ns = ledger->piece_slept_ns,
        .tid = ledger->slices.tid,
        .sleeps = ledger->piece_sleeps,
        .continues = ledger->run_continues,
    };
    if (run.duration_ns) {
        bool sent = stream_put(stream, STREAM_DROPPABLE, WIRE_RUN, &run, sizeof run, NULL, 0);
        if (!sent && !ends_run)
            return;
        stream->quality.records_lost += !sent;
        ledger->run_continues = true;
    }
    ledger->piece_start_ns = ledger->cursor_ns;
    ledger->piece_cpu_ns = ledger->piece_slept_ns = ledger->piece_sleeps = 0;
    ledger->in_run = !ends_run;
}

static void accrue(struct ledger *ledger, uint64_t time_ns)
{
    uint64_t spent_ns = excess(time_ns, ledger->cursor_ns);

    if (ledger->activity == LEDGER_RUNNING) {
        ledger->cpu_ns += spent_ns;
        ledger->common->cpu_ns += spent_ns;
        ledger->piece_cpu_ns += spent_ns;
        ledger->unsampled_ns[ledger->timer] += (int64_t)spent_ns;
        ledger->cursor_ns += spent_ns;
    } else if (ledger->activity == LEDGER_PREEMPTED) {
        uint64_t waited_ns = spent_ns - pay_cpu(ledger, spent_ns);
        ledger->wait_ns += waited_ns;
        if (ledger->is_waking)
            put_waking(ledger, &ledger->sleep, ledger->cursor_ns, waited_ns);
        else
            ledger->preempted_ns += waited_ns;
        ledger->cursor_ns += spent_ns;
    }
}

void ledger_advance(struct ledger *ledger, uint64_t time_ns)
{
    accrue(ledger, time_ns);
    fill_gap(ledger);
    put_sums(ledger, ledger->common->rules.interval_ns);
}

static void wake(struct ledger *ledger, uint64_t time_ns)
{
    struct sleep *sleep = &ledger->sleep;
    uint64_t slept_ns = time_ns - sleep->start_ns;

    sleep->end_ns = time_ns;
    /* A copy that was not complete before it woke may be of anything. */
    if (sleep->read_until_ns >= time_ns)
        sleep->read_until_ns = 0;
    if (slept_ns < BRIEF_SLEEP_NS)
        ledger->common->alert_until_ns = time_ns + ALERT_FOR_NS;

    if (ledger->in_run && slept_ns < ledger->common->rules.interval_ns) {
        /* Before paying, since what is owed is mostly that of the sleeps before it. */
        uint64_t stands_for_ns = missed_like(sleep);
        sleep->end_ns -= pay_waking(ledger, sleep);
        struct wire_slice slice = slice_of(ledger, sleep);
        slice.suspended = 0;
        slice.stands_for_ns = stands_for_ns;
        if (sleep->read_until_ns)
            slices_put(&ledger->slices, slice, STREAM_DROPPABLE);
        else
            ledger->missed_ns += slice.duration_ns;
        ledger->piece_slept_ns += slice.duration_ns;
        ledger->piece_sleeps++;
    } else {
        if (ledger->in_run)
            put_piece(ledger, true);
        ledger->ended = *sleep;
        ledger->in_run = true;
        ledger->run_continues = false;
        ledger->latest = WIRE_SLICE_NOT_SAMPLED;
    }
    ledger->cursor_ns = time_ns;
}

void ledger_switch(struct ledger *ledger, uint64_t time_ns, enum ledger_activity activity)
{
    time_ns = most(time_ns, ledger->cursor_ns);
    if (ledger->activity == LEDGER_RUNNABLE)
        ledger->activity = activity == LEDGER_RUNNING ? LEDGER_PREEMPTED : LEDGER_RUNNING;
    if (ledger->activity == activity)
        return;
    if (ledger->activity == LEDGER_ASLEEP)
        wake(ledger, time_ns);
    else
        ledger_advance(ledger, time_ns);
    if (activity == LEDGER_ASLEEP)
        ledger->sleep = (struct sleep){.start_ns = time_ns};
    ledger->is_waking = ledger->activity == LEDGER_ASLEEP && activity == LEDGER_PREEMPTED;
    ledger->activity = activity;
}

void ledger_set_timer(struct ledger *ledger, uint32_t timer)
{
    ledger->timer = timer;
}

void ledger_find_running(struct ledger *ledger, uint64_t time_ns, uint32_t timer)
{
    if (ledger->activity == LEDGER_RUNNABLE)
        ledger->activity = LEDGER_RUNNING;
    ledger_switch(ledger, time_ns, LEDGER_RUNNING);
    ledger->timer = timer;
    accrue(ledger, time_ns);
}

void ledger_add_short_sleeps(struct ledger *ledger, uint64_t slept_ns, uint32_t sleeps)
{
    ledger->cursor_ns += slept_ns;
    ledger->common->alert_until_ns = ledger->cursor_ns + ALERT_FOR_NS;
    ledger->missed_ns += slept_ns;
    ledger->piece_slept_ns += slept_ns;
    ledger->piece_sleeps += sleeps;
    put_sums(ledger, ledger->common->rules.interval_ns);
}

void ledger_add_wakings(struct ledger *ledger, uint64_t wait_ns)
{
    ledger->cursor_ns += wait_ns;
    ledger->wait_ns += wait_ns;
    ledger->waking_ns += wait_ns;
}

void ledger_sample(struct ledger *ledger, struct wire_stack *sample, const uint8_t *stack,
                   const struct stream_stack_extras *extras)
{
    const struct ledger_rules *rules = &ledger->common->rules;
    struct stream *stream = ledger->common->stream;
    int64_t *unsampled_ns = &ledger->unsampled_ns[ledger->timer];
    uint64_t credit_ns =
        least(CREDIT_INTERVALS_MAX * rules->interval_ns, ledger->cpu_ns / CREDIT_SHARE_OF_CPU);
    int64_t room_ns = *unsampled_ns + (int64_t)(rules->lead_ns + credit_ns);

    sample->weight_ns = least(sample->weight_ns, room_ns > 0 ? (uint64_t)room_ns : 0);
    *unsampled_ns -= (int64_t)sample->weight_ns;
    if (ledger->stolen_ns > STOLEN_INTERVALS_MAX * rules->interval_ns)
        sample->weight_ns -= repay_stolen(ledger, sample->weight_ns / 2);
    fill_gap(ledger);
    slices_put_lost(&ledger->slices, STREAM_DROPPABLE);

    sample->tid = ledger->slices.tid;
    stream->quality.samples_taken++;
    bool is_sent = stream_put_stack(stream, sample, stack, extras);
    ledger->latest = is_sent ? WIRE_SLICE_LAST_SAMPLE : WIRE_SLICE_NOT_SAMPLED;
    if (!is_sent) {
        stream->quality.samples_lost++;
        slices_count_lost(&ledger->slices, sample->state,
                          excess(sample->time_ns, sample->weight_ns), sample->weight_ns);
    }
}

bool ledger_wants_stack(const struct ledger *ledger)
{
    return ledger->activity == LEDGER_ASLEEP && !ledger->sleep.tried;
}

void ledger_give_stack(struct ledger *ledger, struct ledger_stack *stack)
{
    struct stream *stream = ledger->common->stream;

    if (stack) {
        /* The sleep before this one still needs the stack that the daemon holds. */
        put_ended_sleep(ledger);
        stack->head.tid = ledger->slices.tid;
        if (!stream_put_stack(stream, &stack->head, stack->bytes, &stack->extras))
            return;
        stream->quality.samples_taken++;
        ledger->sleep.read_until_ns = stack->is_certain ? 1 : stack->head.time_ns;
        ledger->sleep.blind_ns =
            stack->is_certain ? 0 : excess(stack->head.time_ns, stack->look_ns);
        ledger->sleep.since_look_ns = least(stack->since_look_ns, LOOK_MAX_NS);
        ledger->sleep.fills_copy = stack->fills_copy;
    }
    ledger->sleep.tried = true;
}

bool ledger_want_larger_stack(struct ledger *ledger)
{
    if (ledger->activity != LEDGER_ASLEEP || !ledger->sleep.fills_copy)
        return false;
    ledger->sleep.tried = ledger->sleep.announced = false;
    return true;
}

void ledger_correct(struct ledger *ledger, uint64_t cpu_ns, uint64_t wait_ns, uint64_t stale_ns)
{
    if (!ledger->has_base)
        ledger->wait_base_ns = (int64_t)wait_ns - (int64_t)ledger->wait_ns;
    if (!ledger->has_base || (!ledger->base_is_exact && !stale_ns)) {
        ledger->cpu_base_ns = (int64_t)cpu_ns - (int64_t)ledger->cpu_ns;
        ledger->has_base = true;
        ledger->base_is_exact = !stale_ns;
    }
    cpu_ns = (uint64_t)((int64_t)cpu_ns - ledger->cpu_base_ns);
    wait_ns = (uint64_t)((int64_t)wait_ns - ledger->wait_base_ns);
    ledger->owed_cpu_ns = excess(cpu_ns, ledger->cpu_ns);
    ledger->owed_wait_ns = excess(wait_ns, ledger->wait_ns);

    /* It had a CPU for longer than its clock says: a hypervisor or interrupts took the rest. */
    uint64_t stolen_ns = least(excess(ledger->cpu_ns, cpu_ns + stale_ns), ledger->piece_cpu_ns);
    ledger->cpu_ns -= stolen_ns;
    ledger->piece_cpu_ns -= stolen_ns;
    ledger->stolen_ns += stolen_ns;
}

void ledger_forget_clocks(struct ledger *ledger)
{
    ledger->has_base = ledger->base_is_exact = false;
    ledger->owed_cpu_ns = ledger->owed_wait_ns = 0;
}

void ledger_trust_gaps(struct ledger *ledger, bool trusted)
{
    ledger->gaps_are_kernel = trusted && ledger->common->rules.gaps_are_kernel;
}

void ledger_divide_gaps(struct ledger *ledger, float user_share)
{
    ledger->user_share_of_gaps = user_share;
}

void ledger_hold_gaps(struct ledger *ledger, bool held)
{
    ledger->holds_gaps = held;
}

static bool run_has_ended(const struct ledger *ledger, uint64_t now_ns)
{
    return ledger->in_run && ledger->activity == LEDGER_ASLEEP &&
           now_ns >= ledger->sleep.start_ns + ledger->common->rules.interval_ns;
}

bool ledger_wants_clocks(const struct ledger *ledger, uint64_t now_ns, bool publish)
{
    return ledger->activity != LEDGER_RUNNABLE &&
           (ledger->ended.end_ns || !ledger->has_base || (publish && ledger->in_run) ||
            run_has_ended(ledger, now_ns));
}

bool ledger_settle(struct ledger *ledger, uint64_t now_ns, bool publish)
{
    struct sleep *sleep = &ledger->sleep;
    bool ends_run = run_has_ended(ledger, now_ns);

    put_ended_sleep(ledger);
    if (ends_run || (publish && ledger->in_run))
        put_piece(ledger, ends_run);
    slices_put_lost(&ledger->slices, STREAM_DROPPABLE);
    if (ledger->activity != LEDGER_ASLEEP || ledger->in_run)
        return true;
    if (publish && sleep->tried && !sleep->announced && sleep->read_until_ns < now_ns) {
        struct wire_slice slice = slice_of(ledger, sleep);
        sleep->announced = stream_put(ledger->common->stream, STREAM_DROPPABLE, WIRE_ASLEEP, &slice,
                                      sizeof slice, NULL, 0);
    }
    return !sleep->announced || ledger->slices.lost_since_ns;
}

static uint64_t give_up_unsampled(struct ledger *ledger)
{
    int64_t unsampled_ns = 0;

    for (size_t timer = 0; timer < ledger->common->rules.timers; timer++) {
        unsampled_ns += ledger->unsampled_ns[timer];
        ledger->unsampled_ns[timer] = 0;
    }
    uint64_t rest_ns = unsampled_ns > 0 ? (uint64_t)unsampled_ns : 0;
    uint64_t given_up_ns = rest_ns -= repay_stolen(ledger, rest_ns);
    put_sum(ledger, &rest_ns, 0, UNDER(WIRE_STATE_USER, WIRE_SLICE_NOT_SAMPLED));
    return given_up_ns;
}

void ledger_restart_timers(struct ledger *ledger)
{
    give_up_unsampled(ledger);
}

void ledger_end(struct ledger *ledger, uint64_t time_ns)
{
    ledger_switch(ledger, time_ns,
                  ledger->activity == LEDGER_PREEMPTED ? LEDGER_RUNNING : LEDGER_PREEMPTED);
    put_piece(ledger, true);
    ledger->common->too_short_ns += give_up_unsampled(ledger);
    put_sums(ledger, 0);
    slices_put_lost(&ledger->slices, STREAM_VITAL);
}
