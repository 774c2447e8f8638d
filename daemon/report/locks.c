/* Ranks a report's locks, with who held each and what they were doing meanwhile. */
#include <inttypes.h>

#include "daemon/report/section.h"

enum {
    DETAILS_MAX = 3,
    OVERLAPS_MAX = 8, /* earlier slices that may still reach into a wait */
};

/* From the waits that the model has kept as markers. */
struct study {
    uint64_t examined_ns;
    struct tally waiters, holders, activities; /* by path; by tid and name; by path and state */
};

static const struct model_thread *holder_of(const struct model_process *process,
                                            const struct map *threads,
                                            const struct model_marker *wait)
{
    const struct model_thread *thread = map_get_pointer(threads, wait->lock.holder);

    if (!thread || !thread->reuse)
        return thread;
    vec_each (each, &process->threads)
        if (each->tid == wait->lock.holder && each->end_ns > wait->start_ns)
            return each;
    return thread;
}

static void add_activities(struct names *names, struct study *study,
                           const struct model_slices *slices, const struct model_marker *wait)
{
    uint64_t end_ns = wait->start_ns + wait->duration_ns;
    size_t low = 0, high = slices->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slices->items[middle].start_ns < wait->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low - MIN(low, OVERLAPS_MAX);
         i < slices->count && slices->items[i].start_ns < end_ns; i++) {
        const struct model_slice *slice = &slices->items[i];
        uint64_t ns = model_overlap_ns(slice->start_ns, slice->duration_ns, wait->start_ns, end_ns);
        if (ns)
            tally_add(&study->activities,
                      tally_key(names_path_of(names, slice->stack), slice->state, 0), ns);
    }
}

static void add_wait(struct names *names, struct study *study, const struct model_marker *wait,
                     const struct model_thread *holder)
{
    study->examined_ns += wait->duration_ns;
    if (wait->stack)
        tally_add(&study->waiters, names_path_of(names, wait->stack), wait->duration_ns);
    if (wait->lock.holder)
        tally_add(&study->holders, (uint64_t)wait->lock.holder << 32 | (holder ? holder->name : 0),
                  wait->duration_ns);
    if (holder)
        add_activities(names, study, &holder->slices, wait);
}

/* An address has 47 bits, so a name fits above it. */
static uint64_t lock_key(uint64_t address, uint32_t name)
{
    return address ^ (uint64_t)name << 47;
}

static void study_process(struct names *names, const struct model_process *process,
                          struct study *studies, size_t count)
{
    const struct model_total *locks = names->model->locks.items;
    struct map threads = {0}, wanted = {0};

    for (size_t i = 0; i < count; i++)
        if (locks[i].pid == process->pid)
            map_put_pointer(&wanted, lock_key(locks[i].address, locks[i].name), &studies[i]);
    vec_each (thread, &process->threads)
        map_put_pointer(&threads, thread->tid, thread);
    vec_each (thread, &process->threads) {
        vec_each (wait, &thread->markers) {
            if (wait->kind != MODEL_LOCK_WAIT || wait->lock.uncontended)
                continue;
            struct study *study =
                map_get_pointer(&wanted, lock_key(wait->lock.address, wait->name));
            if (study)
                add_wait(names, study, wait, holder_of(process, &threads, wait));
        }
    }
    map_free(&threads);
    map_free(&wanted);
}

static void add_findings(json_t *lock, const struct names *names, struct study *study)
{
    json_t *holders = json_array(), *activities = json_array();

    tally_rank(&study->waiters, 1);
    tally_rank(&study->holders, DETAILS_MAX);
    tally_rank(&study->activities, DETAILS_MAX);
    vec_each (entry, &study->holders)
        json_array_append_new(holders,
                              json_pack("{sI ss sf}", "tid", (json_int_t)(entry->key >> 32), "name",
                                        model_text(names->model, (uint32_t)entry->key), "ms",
                                        model_ms(entry->sum)));
    vec_each (entry, &study->activities)
        json_array_append_new(
            activities,
            json_pack("{ss sf so so}", "state", model_state_name(tally_state(entry)), "ms",
                      model_ms(entry->sum), "stack", report_stack_new(names, tally_stack(entry)),
                      "where", report_where_new(names, tally_stack(entry))));
    uint32_t waiter = study->waiters.count ? tally_stack(study->waiters.items) : 0;
    json_object_update_new(lock, json_pack("{sf so so so so}", "examined_ms",
                                           model_ms(study->examined_ns), "waiter_stack",
                                           report_stack_new(names, waiter), "waiter_where",
                                           report_where_new(names, waiter), "holders", holders,
                                           "holder_was", activities));
    tally_free(&study->waiters);
    tally_free(&study->holders);
    tally_free(&study->activities);
}

json_t *report_locks_new(struct names *names, size_t top)
{
    const struct model *model = names->model;
    size_t count = MIN(model->locks.count, top);
    struct study *studies = memory_new(count * sizeof *studies);
    json_t *list = json_array();

    vec_each (process, &model->processes)
        if (count)
            study_process(names, process, studies, count);
    for (size_t i = 0; i < count; i++) {
        const struct model_total *total = &model->locks.items[i];
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, total->address);
        json_t *lock =
            json_pack("{ss ss sI sI sf sf sf}", "name",
                      total->name ? model_text(model, total->name) : address, "address", address,
                      "pid", (json_int_t)total->pid, "waits", (json_int_t)total->count, "total_ms",
                      model_ms(total->total_ns), "longest_ms", model_ms(total->longest_ns),
                      "longest_at_ms", model_ms(total->longest_start_ns));
        add_findings(lock, names, &studies[i]);
        json_array_append_new(list, lock);
    }
    free(studies);
    return list;
}
