/* Accounts for every nanosecond of one thread. */
#include "client/sampler/cpu.h"
#include "client/sampler/state.h"

/* The most CPU time that one switch can hide from the switch records. */
#define SWITCH_COST_MAX_NS (OS_MS / 10)
/* A sleep shorter than this may be missed unless the sampler looks often. */
#define BRIEF_SLEEP_NS (40 * OS_MS)
#define ALERT_FOR_NS (60 * OS_MS)

enum {
    /* Threads that share a CPU can hand a sampling timer to each other, phase and all. */
    CREDIT_INTERVALS_MAX = 16,
    CREDIT_SHARE_OF_CPU = 64,
    STOLEN_INTERVALS_MAX = 8,
};

/* Moves up to limit_ns of stolen time to Preempted, and returns how much. */
static uint64_t repay_stolen(struct ledger *ledger, uint64_t limit_ns)
{
    uint64_t repaid_ns = least(ledger->stolen_ns, limit_ns);
    ledger->stolen_ns -= repaid_ns;
    ledger->preempted_ns += repaid_ns;
    return repaid_ns;
}

/* Sends the CPU time in which samples were due and none came. */
static void fill_gap(struct sampler *sampler, struct thread *thread)
{
    const struct ledger_rules *rules = &sampler->rules;
    struct ledger *ledger = &thread->ledger;
    int64_t *unsampled_ns = &ledger->unsampled_ns[ledger->lane];

    if (*unsampled_ns < (int64_t)rules->gap_ns)
        return;
    uint64_t gap_ns =
        (((uint64_t)*unsampled_ns - rules->gap_ns) / rules->interval_ns + 1) * rules->interval_ns;
    *unsampled_ns -= (int64_t)gap_ns;
    gap_ns -= repay_stolen(ledger, gap_ns);
    if (sampler->blind)
        slices_put_sum(sampler, thread, &gap_ns, 0, WIRE_STATE_USER, WIRE_SLICE_LOST);
    else if (rules->gaps_are_kernel)
        slices_put_sum(sampler, thread, &gap_ns, 0, WIRE_STATE_KERNEL, WIRE_SLICE_KERNEL);
    else
        slices_put_sum(sampler, thread, &gap_ns, 0, WIRE_STATE_USER, WIRE_SLICE_NOT_SAMPLED);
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

/* Switch records show a thread asleep until it has a CPU. Returns how much earlier it woke. */
static uint64_t pay_waking(struct sampler *sampler, struct thread *thread,
                           const struct ledger_sleep *sleep)
{
    struct ledger *ledger = &thread->ledger;
    uint64_t slept_ns = sleep->end_ns - sleep->start_ns;
    uint64_t cpu_ns = pay_cpu(ledger, slept_ns);
    uint64_t wait_ns = least(ledger->owed_wait_ns, slept_ns - cpu_ns);

    ledger->owed_wait_ns -= wait_ns;
    ledger->wait_ns += wait_ns;
    if (sleep->read_until_ns && wait_ns >= sampler->rules.interval_ns / 2)
        slices_put(sampler, thread,
                   (struct wire_slice){.time_ns = sleep->end_ns - cpu_ns - wait_ns,
                                       .duration_ns = wait_ns,
                                       .state = WIRE_STATE_PREEMPTED,
                                       .stack = WIRE_SLICE_LAST_SLEEP},
                   STREAM_DROPPABLE);
    else
        ledger->preempted_ns += wait_ns;
    return cpu_ns + wait_ns;
}

static struct wire_slice slice_of(const struct thread *thread, const struct ledger_sleep *sleep)
{
    return (struct wire_slice){
        .time_ns = sleep->start_ns,
        .duration_ns = excess(sleep->end_ns, sleep->start_ns),
        .tid = (uint32_t)thread->tid,
        .state = WIRE_STATE_IDLE,
        .stack = sleep->read_until_ns ? WIRE_SLICE_LAST_SLEEP : WIRE_SLICE_NOT_SAMPLED,
        .suspended = 1,
    };
}

static void put_ended_sleep(struct sampler *sampler, struct thread *thread)
{
    struct ledger *ledger = &thread->ledger;
    struct ledger_sleep *sleep = &ledger->ended;

    if (!sleep->end_ns)
        return;
    sleep->end_ns -= pay_waking(sampler, thread, sleep);
    ledger->piece_start_ns = sleep->end_ns;
    slices_put(sampler, thread, slice_of(thread, sleep),
               sleep->announced ? STREAM_VITAL : STREAM_DROPPABLE);
    sleep->end_ns = 0;
}

/* Sends the run up to the cursor. If there is no room, a piece that need not end grows instead. */
static void put_piece(struct sampler *sampler, struct thread *thread, bool ends_run)
{
    struct ledger *ledger = &thread->ledger;

    put_ended_sleep(sampler, thread);
    struct wire_run run = {
        .time_ns = ledger->piece_start_ns,
        .duration_ns = ledger->cursor_ns - ledger->piece_start_ns,
        .cpu_ns = ledger->piece_cpu_ns,
        .slept_ns = ledger->piece_slept_ns,
        .tid = (uint32_t)thread->tid,
        .sleeps = ledger->piece_sleeps,
        .continues = ledger->run_continues,
    };
    if (run.duration_ns) {
        bool sent =
            stream_put(&sampler->stream, STREAM_DROPPABLE, WIRE_RUN, &run, sizeof run, NULL, 0);
        if (!sent && !ends_run)
            return;
        sampler->quality.records_lost += !sent;
        ledger->run_continues = true;
    }
    ledger->piece_start_ns = ledger->cursor_ns;
    ledger->piece_cpu_ns = ledger->piece_slept_ns = ledger->piece_sleeps = 0;
    ledger->in_run = !ends_run;
}

void ledger_begin(struct ledger *ledger, uint64_t time_ns, enum ledger_activity activity)
{
    *ledger = (struct ledger){.activity = activity,
                              .cursor_ns = time_ns,
                              .in_run = activity != LEDGER_ASLEEP,
                              .piece_start_ns = time_ns,
                              .sleep.start_ns = time_ns};
}

static void accrue(struct ledger *ledger, uint64_t time_ns)
{
    uint64_t spent_ns = excess(time_ns, ledger->cursor_ns);

    if (ledger->activity == LEDGER_RUNNING) {
        ledger->cpu_ns += spent_ns;
        ledger->piece_cpu_ns += spent_ns;
        ledger->unsampled_ns[ledger->lane] += (int64_t)spent_ns;
        ledger->cursor_ns += spent_ns;
    } else if (ledger->activity == LEDGER_PREEMPTED) {
        uint64_t waited_ns = spent_ns - pay_cpu(ledger, spent_ns);
        ledger->wait_ns += waited_ns;
        ledger->preempted_ns += waited_ns;
        ledger->cursor_ns += spent_ns;
    }
}

void ledger_advance(struct sampler *sampler, struct thread *thread, uint64_t time_ns)
{
    accrue(&thread->ledger, time_ns);
    fill_gap(sampler, thread);
    slices_put_sums(sampler, thread, sampler->rules.interval_ns);
}

static void wake(struct sampler *sampler, struct thread *thread, uint64_t time_ns)
{
    struct ledger *ledger = &thread->ledger;
    struct ledger_sleep *sleep = &ledger->sleep;
    uint64_t slept_ns = time_ns - sleep->start_ns;

    sleep->end_ns = time_ns;
    /* A copy that was not complete before it woke may be of anything. */
    if (sleep->read_until_ns >= time_ns)
        sleep->read_until_ns = 0;
    if (slept_ns < BRIEF_SLEEP_NS)
        sampler->alert_until_ns = time_ns + ALERT_FOR_NS;

    if (ledger->in_run && slept_ns < sampler->rules.interval_ns) {
        sleep->end_ns -= pay_waking(sampler, thread, sleep);
        struct wire_slice slice = slice_of(thread, sleep);
        slice.suspended = 0;
        if (sleep->read_until_ns)
            slices_put(sampler, thread, slice, STREAM_DROPPABLE);
        else
            ledger->missed_ns += slice.duration_ns;
        ledger->piece_slept_ns += slice.duration_ns;
        ledger->piece_sleeps++;
    } else {
        if (ledger->in_run)
            put_piece(sampler, thread, true);
        ledger->ended = *sleep;
        ledger->in_run = true;
        ledger->run_continues = ledger->run_has_sample = false;
    }
    ledger->cursor_ns = time_ns;
}

void ledger_switch(struct sampler *sampler, struct thread *thread, uint64_t time_ns,
                   enum ledger_activity activity)
{
    struct ledger *ledger = &thread->ledger;

    time_ns = most(time_ns, ledger->cursor_ns);
    if (ledger->activity == LEDGER_RUNNABLE)
        ledger->activity = activity == LEDGER_RUNNING ? LEDGER_PREEMPTED : LEDGER_RUNNING;
    if (ledger->activity == activity)
        return;
    if (ledger->activity == LEDGER_ASLEEP)
        wake(sampler, thread, time_ns);
    else
        ledger_advance(sampler, thread, time_ns);
    if (activity == LEDGER_ASLEEP)
        ledger->sleep = (struct ledger_sleep){.start_ns = time_ns};
    ledger->activity = activity;
    threads_mark_busy(sampler, thread);
}

void ledger_doze(struct sampler *sampler, struct thread *thread, uint64_t slept_ns, uint32_t sleeps)
{
    struct ledger *ledger = &thread->ledger;
    ledger->cursor_ns += slept_ns;
    sampler->alert_until_ns = ledger->cursor_ns + ALERT_FOR_NS;
    ledger->missed_ns += slept_ns;
    ledger->piece_slept_ns += slept_ns;
    ledger->piece_sleeps += sleeps;
    slices_put_sums(sampler, thread, sampler->rules.interval_ns);
}

void ledger_sample(struct sampler *sampler, struct thread *thread, struct wire_stack *sample,
                   const uint8_t *stack, const uint64_t *kernel_frames)
{
    const struct ledger_rules *rules = &sampler->rules;
    struct ledger *ledger = &thread->ledger;
    int64_t *unsampled_ns = &ledger->unsampled_ns[ledger->lane];

    if (!sampler->polls)
        accrue(ledger, sample->time_ns);
    else if (ledger->activity == LEDGER_ASLEEP)
        thread->poll.due_ns = 0;
    int64_t room_ns =
        *unsampled_ns + (int64_t)(rules->lead_ns + least(CREDIT_INTERVALS_MAX * rules->interval_ns,
                                                         ledger->cpu_ns / CREDIT_SHARE_OF_CPU));
    sample->weight_ns = least(sample->weight_ns, room_ns > 0 ? (uint64_t)room_ns : 0);
    *unsampled_ns -= (int64_t)sample->weight_ns;
    if (ledger->stolen_ns > STOLEN_INTERVALS_MAX * rules->interval_ns)
        sample->weight_ns -= repay_stolen(ledger, sample->weight_ns / 2);
    fill_gap(sampler, thread);
    slices_put_lost(sampler, thread, STREAM_DROPPABLE);

    sample->tid = (uint32_t)thread->tid;
    sampler->quality.samples_taken++;
    ledger->run_has_sample =
        stream_put_stack(&sampler->stream, sample, sample->registers[CPU_SP], stack, kernel_frames);
    if (!ledger->run_has_sample) {
        sampler->quality.samples_lost++;
        slices_count_lost(ledger, sample->state, excess(sample->time_ns, sample->weight_ns),
                          sample->weight_ns);
    }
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

static bool run_has_ended(const struct ledger *ledger, uint64_t now_ns, uint64_t interval_ns)
{
    return ledger->in_run && ledger->activity == LEDGER_ASLEEP &&
           now_ns >= ledger->sleep.start_ns + interval_ns;
}

bool ledger_wants_clocks(const struct ledger *ledger, uint64_t now_ns, uint64_t interval_ns,
                         bool publish)
{
    return ledger->activity != LEDGER_RUNNABLE &&
           (ledger->ended.end_ns || !ledger->has_base || (publish && ledger->in_run) ||
            run_has_ended(ledger, now_ns, interval_ns));
}

bool ledger_settle(struct sampler *sampler, struct thread *thread, uint64_t now_ns, bool publish)
{
    struct ledger *ledger = &thread->ledger;
    struct ledger_sleep *sleep = &ledger->sleep;
    bool ends_run = run_has_ended(ledger, now_ns, sampler->rules.interval_ns);

    put_ended_sleep(sampler, thread);
    if (ends_run || (publish && ledger->in_run))
        put_piece(sampler, thread, ends_run);
    slices_put_lost(sampler, thread, STREAM_DROPPABLE);
    if (ledger->activity != LEDGER_ASLEEP || ledger->in_run)
        return true;
    if (publish && sleep->tried && !sleep->announced && sleep->read_until_ns < now_ns) {
        struct wire_slice slice = slice_of(thread, sleep);
        sleep->announced = stream_put(&sampler->stream, STREAM_DROPPABLE, WIRE_ASLEEP, &slice,
                                      sizeof slice, NULL, 0);
    }
    return !sleep->announced || ledger->lost_since_ns;
}

void ledger_end(struct sampler *sampler, struct thread *thread, uint64_t time_ns)
{
    struct ledger *ledger = &thread->ledger;
    int64_t unsampled_ns = 0;

    ledger_switch(sampler, thread, time_ns,
                  ledger->activity == LEDGER_PREEMPTED ? LEDGER_RUNNING : LEDGER_PREEMPTED);
    put_piece(sampler, thread, true);
    for (size_t lane = 0; lane < LEDGER_LANES; lane++)
        unsampled_ns += ledger->unsampled_ns[lane];
    uint64_t rest_ns = unsampled_ns > 0 ? (uint64_t)unsampled_ns : 0;
    rest_ns -= repay_stolen(ledger, rest_ns);
    slices_put_sum(sampler, thread, &rest_ns, 0, WIRE_STATE_USER, WIRE_SLICE_NOT_SAMPLED);
    slices_put_sums(sampler, thread, 0);
    slices_put_lost(sampler, thread, STREAM_VITAL);
}
