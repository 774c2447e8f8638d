/* Ranks a report's locks, with who held each and what they were doing meanwhile. */
#include <inttypes.h>

#include "daemon/model/lock_waits.h"
#include "daemon/report/activities.h"
#include "daemon/report/table.h"
#include "daemon/report/where.h"

enum {
    LOCKS_EXPLAINED = 5,
    DETAILS_MAX = 3,
    ACTIVITIES_MAX = 5,
};

/* From the waits that the model has kept as markers. */
struct study {
    uint64_t examined_ns;
    struct tally waiters, holders; /* by path; by tid and name */
    struct activities activities;
};

static void add_wait(struct names *names, struct study *study, const struct model_marker *wait,
                     const struct model_thread *holder)
{
    study->examined_ns += wait->duration_ns;
    if (wait->stack)
        tally_add(&study->waiters, names_path_of(names, wait->stack), wait->duration_ns);
    if (wait->values[STORE_LOCK_HOLDER])
        tally_add(&study->holders,
                  wait->values[STORE_LOCK_HOLDER] << 32 | (holder ? holder->name : 0),
                  wait->duration_ns);
    if (holder)
        activities_add(&study->activities, names, holder, wait->start_ns,
                       wait->start_ns + wait->duration_ns);
}

/* An address has 47 bits, so a name fits above it. */
static uint64_t lock_key(uint64_t address, uint32_t name)
{
    return address ^ (uint64_t)name << 47;
}

static void study_process(const struct report_input *input, const struct model_process *process,
                          struct study *studies, size_t count)
{
    const struct model_total *locks = input->model->locks.items;
    struct map wanted = {0};

    for (size_t i = 0; i < count; i++)
        if (locks[i].pid == process->pid)
            map_put_pointer(&wanted, lock_key(locks[i].address, locks[i].name), &studies[i]);
    vec_each (thread, &process->threads) {
        vec_each (wait, &thread->markers) {
            if (!model_marker_is_wait(wait))
                continue;
            struct study *study = map_get_pointer(
                &wanted, lock_key(wait->values[STORE_LOCK_ADDRESS], wait->texts[STORE_LOCK_NAME]));
            if (study)
                add_wait(input->names, study, wait,
                         task_index_thread(input->tasks, (uint32_t)wait->values[STORE_LOCK_HOLDER],
                                           wait->start_ns + 1)
                             .thread);
        }
    }
    map_free(&wanted);
}

static void add_findings(json_t *lock, const struct names *names, struct study *study)
{
    json_t *holders = json_array();
    json_t *activities = activities_take(&study->activities, names, ACTIVITIES_MAX);

    tally_rank(&study->waiters, 1);
    tally_rank(&study->holders, DETAILS_MAX);
    vec_each (entry, &study->holders)
        json_array_append_new(holders,
                              json_pack("{sI ss sf}", "tid", (json_int_t)(entry->key >> 32), "name",
                                        model_text(names->model, (uint32_t)entry->key), "ms",
                                        model_ms(entry->sum)));
    uint32_t waiter = study->waiters.count ? tally_stack(study->waiters.items) : 0;
    json_object_update_new(lock, json_pack("{sf so so so so}", "examined_ms",
                                           model_ms(study->examined_ns), "waiter_stack",
                                           report_stack_new(names, waiter), "waiter_where",
                                           report_where_new(names, waiter), "holders", holders,
                                           "holder_was", activities));
    tally_free(&study->waiters);
    tally_free(&study->holders);
}

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    struct names *names = input->names;
    size_t count = MIN(model->locks.count, input->top);
    struct study *studies = memory_new(count * sizeof *studies);
    json_t *list = json_array();

    vec_each (process, &model->processes)
        if (count)
            study_process(input, process, studies, count);
    for (size_t i = 0; i < count; i++) {
        const struct model_total *total = &model->locks.items[i];
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, total->address);
        json_t *lock =
            json_pack("{ss sb ss sI sI sf sf sf}", "name",
                      total->name ? model_text(model, total->name) : address, "named",
                      !lock_waits_is_type(model_text(model, total->name)), "address", address,
                      "pid", (json_int_t)total->pid, "waits", (json_int_t)total->count, "total_ms",
                      model_ms(total->total_ns), "longest_ms", model_ms(total->longest_ns),
                      "longest_at_ms", model_ms(total->longest_start_ns));
        add_findings(lock, names, &studies[i]);
        json_array_append_new(list, lock);
    }
    free(studies);
    json_object_set_new(report, "locks", list);
}

static void add_activities(struct table *table, json_t *lock, double tid)
{
    double examined_ms = report_number(lock, "examined_ms");
    json_t *each;
    size_t i;

    json_array_foreach (json_object_get(lock, "holder_was"), i, each) {
        if (report_number(each, "tid") != tid)
            continue;
        char *words = activity_words_new(each);
        table_cell(table, "holder was");
        table_share(table, MIN(report_number(each, "ms"), examined_ms), examined_ms);
        table_cell(table, "%s", words);
        free(words);
    }
}

static void explain_lock(json_t *lock, FILE *out)
{
    char *title = memory_printf("While threads waited for %s at %s", report_text(lock, "name"),
                                report_text(lock, "address"));
    struct table table = table_begin(title, "lrl", "who|of the wait|what");
    double examined_ms = report_number(lock, "examined_ms");
    json_t *each;
    size_t i;

    if (*report_text(lock, "waiter_where")) {
        table_cell(&table, "waiter");
        table_cell(&table, "%s", "");
        table_cell(&table, "%s", report_text(lock, "waiter_where"));
    }
    json_array_foreach (json_object_get(lock, "holders"), i, each) {
        table_cell(&table, "holder");
        table_share(&table, report_number(each, "ms"), examined_ms);
        table_cell(&table, "%s (%.0f)", report_text(each, "name"), report_number(each, "tid"));
        add_activities(&table, lock, report_number(each, "tid"));
    }
    table_end(&table, out);
    free(title);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Locks", "rrrrrl", "waited|waits|longest|at|address|lock");
    json_t *locks = json_object_get(report, "locks"), *lock;
    size_t i;

    (void)top;
    json_array_foreach (locks, i, lock) {
        table_time(&table, report_number(lock, "total_ms"));
        table_cell(&table, "%.0f", report_number(lock, "waits"));
        table_time(&table, report_number(lock, "longest_ms"));
        table_moment(&table, report_number(lock, "longest_at_ms"));
        table_cell(&table, "%s", report_text(lock, "address"));
        table_cell(&table, "%s", report_text(lock, "name"));
    }
    table_end(&table, out);
    for (i = 0; i < MIN(json_array_size(locks), LOCKS_EXPLAINED); i++)
        explain_lock(json_array_get(locks, i), out);
}

/* An address changes from run to run, and a type says too little. */
static const char *name_of(json_t *lock)
{
    const char *waiter = report_text(lock, "waiter_where");
    return json_is_true(json_object_get(lock, "named")) || !*waiter ? report_text(lock, "name")
                                                                    : waiter;
}

static void list_rankings(struct report_rankings *rankings)
{
    vec_push(rankings, (struct report_ranking){.key = "locks",
                                               .title = "Lock waits",
                                               .heading = "lock",
                                               .list = "locks",
                                               .amount = "total",
                                               .name_of = name_of});
}

const struct report_section report_locks = {add, print, list_rankings};
