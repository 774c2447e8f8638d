/* Ranks a report's functions and sleeps. */
#include <string.h>

#include "daemon/base/bytes.h"
#include "daemon/report/section.h"

enum {
    WHERE_CALLS_MAX = 8
};

json_t *report_stack_new(const struct names *names, uint32_t path)
{
    json_t *stack = json_array();
    for (; path; path = names_path(names, path).parent)
        json_array_append_new(
            stack, json_string(names_function_name(names, names_path(names, path).function)));
    return stack;
}

static bool is_in_system(const struct names *names, uint32_t path)
{
    static const char *const prefixes[] = {"libc.so", "libc-2", "libpthread", "ld-musl",
                                           "[kernel]"};
    const struct names_function *function =
        &names->functions.items[names_path(names, path).function];

    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(names_text(names, function->library), prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

json_t *report_where_new(const struct names *names, uint32_t path)
{
    struct bytes line = {0};
    const char *previous = NULL;
    uint32_t call = path; /* the one that the program itself made */

    for (uint32_t at = path; at && is_in_system(names, at); at = names_path(names, at).parent)
        call = at;
    if (call && names_path(names, call).parent)
        path = call;
    for (size_t i = 0; path && i < WHERE_CALLS_MAX; path = names_path(names, path).parent) {
        const char *name = names_function_name(names, names_path(names, path).function);
        /* A wrapper has the name of what it wraps, and recursion says nothing new either. */
        if (name == previous)
            continue;
        previous = name;
        bytes_append(&line, " < ", i++ ? 3 : 0);
        bytes_append(&line, name, strlen(name));
    }
    vec_push(&line, 0);
    json_t *where = json_string((const char *)line.items);
    vec_free(&line);
    return where;
}

struct cost {
    uint64_t self_ns, total_ns;
    const struct tally_entry *counted_for; /* so that recursion counts once */
};

static json_t *ranking_new(const struct names *names, const struct cost *costs, bool by_self,
                           size_t top)
{
    struct tally ranking = {0};
    json_t *list = json_array();

    for (size_t i = 0; i < names->functions.count; i++)
        if (by_self ? costs[i].self_ns : costs[i].total_ns)
            vec_push(&ranking,
                     (struct tally_entry){i, by_self ? costs[i].self_ns : costs[i].total_ns});
    tally_rank(&ranking, top);
    vec_each (entry, &ranking) {
        const struct names_function *function = &names->functions.items[entry->key];
        json_array_append_new(list,
                              json_pack("{ss ss sf sf}", "name", names_text(names, function->name),
                                        "library", names_text(names, function->library), "self_ms",
                                        model_ms(costs[entry->key].self_ns), "total_ms",
                                        model_ms(costs[entry->key].total_ns)));
    }
    tally_free(&ranking);
    return list;
}

json_t *report_functions_new(struct names *names, size_t top)
{
    struct cost *costs = memory_new(names->functions.count * sizeof *costs);
    struct tally paths = {0};
    uint64_t cpu_ns = 0;

    vec_each (process, &names->model->processes)
        vec_each (thread, &process->threads)
            vec_each (slice, &thread->slices)
                if (model_state_is_running(slice->state))
                    tally_add(&paths, names_path_of(names, slice->stack), slice->duration_ns);
    vec_each (entry, &paths) {
        cpu_ns += entry->sum;
        costs[names_path(names, tally_stack(entry)).function].self_ns += entry->sum;
        for (uint32_t path = tally_stack(entry); path; path = names_path(names, path).parent) {
            struct cost *cost = &costs[names_path(names, path).function];
            cost->total_ns += cost->counted_for == entry ? 0 : entry->sum;
            cost->counted_for = entry;
        }
    }
    json_t *functions = json_pack("{sf so so}", "cpu_ms", model_ms(cpu_ns), "by_self",
                                  ranking_new(names, costs, true, top), "by_total",
                                  ranking_new(names, costs, false, top));
    tally_free(&paths);
    free(costs);
    return functions;
}

static void add_sleeps(struct names *names, const struct model_thread *thread, struct tally *times,
                       struct tally *sleepers)
{
    struct tally own = {0};

    vec_each (slice, &thread->slices)
        if (model_state_is_asleep(slice->state))
            tally_add(&own, tally_key(names_path_of(names, slice->stack), slice->state, 0),
                      slice->duration_ns);
    vec_each (entry, &own) {
        tally_add(times, entry->key, entry->sum);
        tally_add(sleepers, entry->key, 1);
    }
    tally_free(&own);
}

json_t *report_sleeps_new(struct names *names, size_t top)
{
    struct tally times = {0}, sleepers = {0};
    json_t *list = json_array();

    vec_each (process, &names->model->processes)
        vec_each (thread, &process->threads)
            add_sleeps(names, thread, &times, &sleepers);
    tally_rank(&times, top);
    vec_each (entry, &times)
        json_array_append_new(
            list, json_pack("{ss sf sI so so}", "state", model_state_name(tally_state(entry)),
                            "total_ms", model_ms(entry->sum), "threads",
                            (json_int_t)tally_add(&sleepers, entry->key, 0)->sum, "stack",
                            report_stack_new(names, tally_stack(entry)), "where",
                            report_where_new(names, tally_stack(entry))));
    tally_free(&times);
    tally_free(&sleepers);
    return list;
}
