/* Sums a model's sleeps by stack, and ranks those first that held a thread up. */
#include "daemon/report/sleep_groups.h"

enum {
    TRIFLE_SHARE = 100 /* a delay of less than this part of the window earns no rank */
};

/* Whether even a thread that did nothing else was being held up. */
static bool is_delay(const struct report_input *input, struct model_task sleeper,
                     const struct model_cause *cause)
{
    if (cause->kind == WAIT_DISK || cause->kind == WAIT_STOPPED)
        return true;
    const struct model_thread *peer =
        task_index_peer(input->tasks, sleeper.process->pid, cause, sleeper.thread->end_ns).thread;
    return peer && cause->kind != WAIT_JOIN && cause->kind != WAIT_CHILD &&
           peer->state_ns[WIRE_STATE_IDLE] < (peer->end_ns - peer->start_ns) / 2;
}

static void add_thread(struct sleep_groups *groups, struct tally *places,
                       const struct report_input *input, struct model_task task, bool by_cause)
{
    bool only_idles = task_only_idles(task.thread);
    struct tally own = {0};

    vec_each (slice, &task.thread->slices) {
        if (!model_state_is_asleep(slice->state) || (by_cause && !slice->cause))
            continue;
        uint64_t key = tally_key(names_path_of(input->names, slice->stack), slice->state,
                                 by_cause ? slice->cause : 0);
        size_t place = tally_number(places, key);
        if (place == groups->count)
            vec_push(groups, (struct sleep_group){.total.key = key});
        struct sleep_group *group = &groups->items[place];
        group->total.sum += slice->duration_ns;
        group->threads += tally_add(&own, place, 1)->sum == 1;
        if (!only_idles || is_delay(input, task, &input->model->causes.items[slice->cause]))
            group->delay_ns += slice->duration_ns;
        if (!group->longest || slice->duration_ns > group->longest->duration_ns) {
            group->longest = slice;
            group->sleeper = task;
        }
    }
    tally_free(&own);
}

static int by_rank(const void *left, const void *right)
{
    const struct sleep_group *a = left, *b = right;
    return MODEL_ORDER(b->delay_ns, a->delay_ns) ?: MODEL_ORDER(b->total.sum, a->total.sum) ?: MODEL_ORDER(a->total.key, b->total.key);
}

struct sleep_groups sleep_groups_new(const struct report_input *input, bool by_cause)
{
    const struct model *model = input->model;
    struct sleep_groups groups = {0};
    struct tally places = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            add_thread(&groups, &places, input, (struct model_task){process, thread}, by_cause);
    tally_free(&places);
    vec_each (group, &groups)
        if (group->delay_ns < (model->to_ns - model->from_ns) / TRIFLE_SHARE)
            group->delay_ns = 0;
    vec_sort(&groups, by_rank);
    groups.count = MIN(groups.count, input->top);
    return groups;
}
