/* Finds out what each sleep waits for and on whom, within a fixed share of a CPU. */
#include "client/waits/waits.h"

#include <string.h>

#include "client/waits/deadlocks.h"

/* A sleep is checked for a stop once it has lasted this long, and for a deadlock after this. */
#define STATE_AFTER_NS (16 * OS_MS)
#define DEADLOCK_AFTER_NS (100 * OS_MS)
#define TEND_MAX_NS (2 * OS_MS)

enum {
    QUEUES = 13,          /* the last has a delay of about 4 s */
    LOCK_DELAY_SHARE = 8, /* of its wait so far, until a lock's holder is read again */
};

/* Queue i holds the threads that are to be looked at 2^i ms after they joined it. */
struct queue {
    struct thread *first, **end;
};

struct waits {
    size_t bytes; /* without the descriptors, which come last, if no wait is looked up */
    struct budget looks;
    struct queue queues[QUEUES];
    pid_t unstopped_pid; /* the last process that was seen not to be stopped */
    uint64_t unstopped_ns;
    struct inspector inspector;
};

struct waits *waits_new(bool looks_up)
{
    size_t bytes = looks_up ? sizeof(struct waits) : offsetof(struct waits, inspector.descriptors);
    struct waits *waits = os_pages_new(bytes);

    if (!waits)
        return NULL;
    waits->bytes = bytes;
    waits->looks = (struct budget){.share = 2000, .burst_ns = 10 * OS_MS};
    waits->inspector.searches = (struct budget){.share = 1000, .burst_ns = 40 * OS_MS};
    for (size_t i = 0; i < QUEUES; i++)
        waits->queues[i].end = &waits->queues[i].first;
    return waits;
}

void waits_free(struct waits *waits)
{
    os_pages_free(waits, waits ? waits->bytes : 0);
}

void waits_forget(struct tasks *tasks, struct thread *thread)
{
    struct wait *wait = &thread->wait;

    if (!wait->link)
        return;
    *wait->link = wait->next;
    if (wait->next)
        wait->next->wait.link = wait->link;
    else
        tasks->waits->queues[wait->queue].end = wait->link;
    wait->link = NULL;
}

/* If there is more to learn. */
static void plan_next_look(struct waits *waits, struct thread *thread, uint64_t now_ns,
                           bool has_time)
{
    struct wait *wait = &thread->wait;
    uint64_t age_ns = excess(now_ns, wait->since_ns);
    uint64_t delay_ns = has_time && wait->call.kind == CALL_FUTEX && wait->found.may_change
                            ? age_ns / LOCK_DELAY_SHARE
                            : most(age_ns / 2, STATE_AFTER_NS);

    if (wait->is_deadlocked ||
        (wait->knows_state && !wait->found.may_change && !wait->found.needs_peer))
        return;
    wait->queue = 0;
    while (wait->queue + 1 < QUEUES && OS_MS << (wait->queue + 1) <= delay_ns)
        wait->queue++;
    struct queue *queue = &waits->queues[wait->queue];
    wait->due_ns = now_ns + (OS_MS << wait->queue);
    wait->next = NULL;
    wait->link = queue->end;
    *queue->end = thread;
    queue->end = &wait->next;
}

static struct wire_wait record_of(const struct thread *thread, uint64_t time_ns)
{
    const struct wait_finding *found = &thread->wait.found;
    struct wire_wait record = {.time_ns = time_ns,
                               .since_ns = thread->wait.since_ns,
                               .address = found->address,
                               .tid = (uint32_t)thread->tid,
                               .peer_pid = (uint32_t)found->peer_pid,
                               .peer_tid = (uint32_t)found->peer_tid,
                               .object = (uint8_t)found->object,
                               .task_state = (uint8_t)found->task_state,
                               .is_handover = thread->wait.was_handed_over};

    memcpy(record.peer_name, found->peer_name, sizeof record.peer_name);
    return record;
}

static void put(struct tasks *tasks, const struct wire_wait *record, const char *text)
{
    if (!stream_put(&tasks->stream, record->cycle ? STREAM_VITAL : STREAM_DROPPABLE, WIRE_WAIT,
                    record, sizeof *record, text, strlen(text)))
        tasks->stream.quality.records_lost++;
}

static bool says_the_same(const struct wait_finding *a, const struct wait_finding *b)
{
    return a->address == b->address && a->peer_pid == b->peer_pid && a->peer_tid == b->peer_tid &&
           a->object == b->object && a->task_state == b->task_state && !strcmp(a->text, b->text);
}

void waits_begin(struct tasks *tasks, struct thread *thread, const struct wire_stack *place)
{
    struct waits *waits = tasks->waits;
    struct wait *wait = &thread->wait;
    uint64_t since_ns = ledger_sleep_start_ns(thread->ledger), now_ns = os_now_ns();

    /* The stream had no room for the stack, or this is a larger copy of it. */
    if (ledger_wants_stack(thread->ledger) || since_ns == wait->since_ns ||
        tasks->settings.no_waits)
        return;
    waits_forget(tasks, thread);
    *wait = (struct wait){.since_ns = since_ns,
                          .peer_since_ns = since_ns,
                          .looked_ns = now_ns,
                          .is_hidden = !place->known_registers,
                          .call = inspect_call(place)};
    if (!inspect_is_dear(wait)) {
        inspect(tasks, &waits->inspector, thread, INSPECT_THRIFTY);
    } else if (budget_allows(&waits->looks, now_ns)) {
        uint64_t cpu_ns = budget_clock_ns();
        inspect(tasks, &waits->inspector, thread, INSPECT_THRIFTY);
        budget_charge(&waits->looks, now_ns, budget_clock_ns() - cpu_ns);
    }
    if (!says_the_same(&wait->found, &(struct wait_finding){0})) {
        struct wire_wait record = record_of(thread, os_now_ns());
        put(tasks, &record, wait->found.text);
    }
    plan_next_look(waits, thread, now_ns, true);
}

static void put_deadlock(struct tasks *tasks, const struct deadlock *deadlock)
{
    uint64_t since_ns = 0;

    for (size_t i = 0; i < deadlock->count; i++)
        since_ns = most(since_ns, deadlock->threads[i]->wait.peer_since_ns);
    for (size_t i = 0; i < deadlock->count; i++) {
        struct thread *thread = deadlock->threads[i];
        struct wire_wait record = record_of(thread, since_ns);
        record.cycle = (uint32_t)deadlock->threads[0]->tid;
        record.peer_tid = (uint32_t)deadlock->threads[(i + 1) % deadlock->count]->tid;
        put(tasks, &record, thread->wait.found.text);
        thread->wait.is_deadlocked = true;
        waits_forget(tasks, thread);
    }
}

/* A stop is of the whole process, so one reading serves for all the sleeps that began before it. */
static void check_state(struct tasks *tasks, struct thread *thread, uint64_t now_ns)
{
    struct waits *waits = tasks->waits;
    struct wait *wait = &thread->wait;

    if (wait->knows_state || now_ns < wait->since_ns + STATE_AFTER_NS)
        return;
    wait->knows_state = !wait->is_hidden && waits->unstopped_pid == thread->process->pid &&
                        waits->unstopped_ns > wait->since_ns + STATE_AFTER_NS / 2;
    if (wait->knows_state)
        return;
    inspect_state(tasks, thread);
    waits->unstopped_pid = wait->found.task_state ? 0 : thread->process->pid;
    waits->unstopped_ns = now_ns;
}

static void look(struct tasks *tasks, struct thread *thread, uint64_t now_ns)
{
    struct waits *waits = tasks->waits;
    struct wait *wait = &thread->wait;
    struct wait_finding before = wait->found;

    if (before.may_change || (inspect_is_dear(wait) && !wait->knows_state))
        inspect(tasks, &waits->inspector, thread, INSPECT_THRIFTY);
    check_state(tasks, thread, now_ns);
    /* Between two holders there is none, and so it is once the sleep is over. */
    if (before.peer_pid && !wait->found.peer_pid && wait->call.kind == CALL_FUTEX)
        wait->found = before;
    if (before.peer_pid &&
        (before.peer_pid != wait->found.peer_pid || before.peer_tid != wait->found.peer_tid)) {
        wait->was_handed_over = true;
        wait->failed_proofs = 0;
        wait->peer_since_ns = wait->looked_ns + (now_ns - wait->looked_ns) / 2;
    }
    if (!says_the_same(&before, &wait->found)) {
        struct wire_wait record =
            record_of(thread, wait->was_handed_over ? wait->peer_since_ns : now_ns);
        put(tasks, &record, wait->found.text);
    }
    wait->looked_ns = now_ns;
}

static void check_for_deadlock(struct tasks *tasks, struct thread *thread, uint64_t now_ns)
{
    struct deadlock deadlock;

    if (!thread->wait.is_deadlocked && now_ns >= thread->wait.peer_since_ns + DEADLOCK_AFTER_NS &&
        deadlocks_find(tasks, &tasks->waits->inspector, thread, &deadlock))
        put_deadlock(tasks, &deadlock);
}

/* A crowd behind a deadlock uses up the budget, so the search for a cycle must not depend on it. */
static void tend_thread(struct tasks *tasks, struct thread *thread, uint64_t now_ns, bool may_look)
{
    waits_forget(tasks, thread);
    if (may_look)
        look(tasks, thread, now_ns);
    check_for_deadlock(tasks, thread, now_ns);
    plan_next_look(tasks->waits, thread, now_ns, may_look);
}

/* The one that has been due for longest, of those that still sleep. */
static struct thread *next_due(struct tasks *tasks, uint64_t now_ns)
{
    struct thread *due = NULL;

    for (struct queue *queue = tasks->waits->queues; queue < tasks->waits->queues + QUEUES;
         queue++) {
        while (queue->first && queue->first->wait.due_ns <= now_ns &&
               (queue->first->skipped || !deadlocks_sleeps_on(queue->first)))
            waits_forget(tasks, queue->first);
        if (queue->first && queue->first->wait.due_ns <= (due ? due->wait.due_ns : now_ns))
            due = queue->first;
    }
    return due;
}

void waits_tend(struct tasks *tasks, uint64_t now_ns)
{
    struct waits *waits = tasks->waits;
    const struct budget *searches = &waits->inspector.searches;

    if (!next_due(tasks, now_ns))
        return;
    bool may_look = budget_allows(&waits->looks, now_ns);
    uint64_t cpu_ns = budget_clock_ns(), start_ns = os_now_ns(), at_ns = start_ns;
    uint64_t searched_ns = most(searches->paid_until_ns, start_ns);
    for (struct thread *thread;
         at_ns < start_ns + TEND_MAX_NS && (thread = next_due(tasks, now_ns)); at_ns = os_now_ns())
        tend_thread(tasks, thread, at_ns, may_look);
    if (!may_look)
        return;
    /* Searches have been paid for already. */
    budget_charge(&waits->looks, now_ns,
                  excess(budget_clock_ns() - cpu_ns,
                         excess(searches->paid_until_ns, searched_ns) / searches->share));
}

void waits_finish(struct tasks *tasks, uint64_t now_ns)
{
    for (struct process *process = tasks->processes; process; process = process->next)
        for (struct thread *thread = process->threads; thread; thread = thread->next)
            check_for_deadlock(tasks, thread, now_ns);
}
