/* Ranks the functions of scripts, each with the time of the native code that it called. */
#include <string.h>

#include "daemon/report/section.h"
#include "daemon/report/table.h"

#define MEMBER "script_functions"

struct cost {
    uint64_t self_ns, total_ns, native_ns;
    const struct tally_entry *counted_for; /* so that recursion counts once */
    struct tally lines, callees;
};

static const struct names_call *call_of_frame(const struct names *names, uint32_t frame)
{
    return &names->calls.items[names->frames[frame].first_call];
}

/*
 * Of the native frames below a script's, the one that says most: the first in another library than
 * the interpreter's, or else the leaf.
 */
static uint32_t callee_below(const struct names *names, uint32_t leaf, uint32_t script)
{
    const struct store_stack_row *stacks = names->model->tables.stacks.items;
    const struct names_function *functions = names->functions.items;
    uint32_t callee = call_of_frame(names, stacks[leaf].frame)->function, interpreter = 0;

    for (uint32_t stack = leaf; stack != script; stack = stacks[stack].parent)
        interpreter = functions[call_of_frame(names, stacks[stack].frame)->function].library;
    for (uint32_t stack = leaf; stack != script; stack = stacks[stack].parent) {
        uint32_t function = call_of_frame(names, stacks[stack].frame)->function;
        if (functions[function].library != interpreter)
            callee = function;
    }
    return functions[callee].namesake;
}

static void count_stack(const struct names *names, const struct tally_entry *entry,
                        struct cost *costs)
{
    const struct store_stack_row *stacks = names->model->tables.stacks.items;
    uint32_t leaf = tally_stack(entry);
    const struct names_call *leaf_call = call_of_frame(names, stacks[leaf].frame);
    /* A label, such as [not sampled], is nobody's own time. */
    bool has_owner = !names->functions.items[leaf_call->function].library;

    for (uint32_t stack = leaf; stack; stack = stacks[stack].parent) {
        const struct names_call *call = call_of_frame(names, stacks[stack].frame);
        struct cost *cost = &costs[call->function];
        if (!names_is_script(names, call->function))
            continue;
        cost->total_ns += cost->counted_for == entry ? 0 : entry->sum;
        cost->counted_for = entry;
        if (has_owner)
            continue;
        has_owner = true;
        cost->self_ns += entry->sum;
        tally_add(&cost->lines, call->line, entry->sum);
        if (stack == leaf)
            continue;
        cost->native_ns += entry->sum;
        tally_add(&cost->callees, callee_below(names, leaf, stack), entry->sum);
    }
}

static json_t *entry_new(const struct names *names, uint32_t number, struct cost *cost)
{
    const struct names_function *function = &names->functions.items[number];
    json_t *native = json_array();

    tally_rank(&cost->lines, 1);
    tally_rank(&cost->callees, 3);
    vec_each (callee, &cost->callees)
        json_array_append_new(
            native,
            json_pack("{ss ss sf}", "name", names_function_name(names, (uint32_t)callee->key),
                      "library", names_text(names, names->functions.items[callee->key].library),
                      "ms", model_ms(callee->sum)));
    return json_pack("{ss ss sI sI sf sf sf so}", "name", names_function_name(names, number),
                     "file", names_text(names, function->file), "first_line",
                     (json_int_t)function->first_line, "hottest_line",
                     (json_int_t)(cost->lines.count ? cost->lines.items->key : 0), "self_ms",
                     model_ms(cost->self_ns), "total_ms", model_ms(cost->total_ns), "native_ms",
                     model_ms(cost->native_ns), "native", native);
}

static json_t *list_new(const struct report_input *input, struct cost *costs, bool by_self)
{
    struct tally ranking = {0};
    json_t *list = json_array();

    for (size_t i = 0; i < input->names->functions.count; i++)
        if (by_self ? costs[i].self_ns : costs[i].total_ns)
            vec_push(&ranking,
                     (struct tally_entry){i, by_self ? costs[i].self_ns : costs[i].total_ns});
    tally_rank(&ranking, input->top);
    vec_each (entry, &ranking)
        json_array_append_new(list,
                              entry_new(input->names, (uint32_t)entry->key, &costs[entry->key]));
    tally_free(&ranking);
    return list;
}

static void add(json_t *report, const struct report_input *input)
{
    size_t count = input->names->functions.count;
    struct cost *costs = memory_new(count * sizeof *costs);
    struct tally stacks = {0};
    uint64_t cpu_ns = 0;

    vec_each (process, &input->model->processes)
        vec_each (thread, &process->threads)
            metric_each (sample, &metrics[METRIC_CPU], thread)
                tally_add(&stacks, sample.stack, sample.value);
    vec_each (entry, &stacks) {
        cpu_ns += entry->sum;
        count_stack(input->names, entry, costs);
    }
    json_object_set_new(report, MEMBER,
                        json_pack("{sf so so}", "cpu_ms", model_ms(cpu_ns), "by_self",
                                  list_new(input, costs, true), "by_total",
                                  list_new(input, costs, false)));
    for (size_t i = 0; i < count; i++) {
        tally_free(&costs[i].lines);
        tally_free(&costs[i].callees);
    }
    tally_free(&stacks);
    free(costs);
}

static void print_list(json_t *ranking, const char *list, const char *title, FILE *out)
{
    struct table table =
        table_begin(title, "rrrrrlpf", "self|%|total|%|native|function|hottest line|native mostly");
    double cpu_ms = report_number(ranking, "cpu_ms");
    json_t *function;
    size_t i;

    json_array_foreach (json_object_get(ranking, list), i, function) {
        const char *file = report_text(function, "file");
        table_time(&table, report_number(function, "self_ms"));
        table_share(&table, report_number(function, "self_ms"), cpu_ms);
        table_time(&table, report_number(function, "total_ms"));
        table_share(&table, report_number(function, "total_ms"), cpu_ms);
        table_time(&table, report_number(function, "native_ms"));
        table_cell(&table, "%s", report_text(function, "name"));
        table_cell(&table, *file ? "%s:%.0f" : "%s", basename(file),
                   report_number(function, "hottest_line")
                       ?: report_number(function, "first_line"));
        table_cell(&table, "%s",
                   report_text(json_array_get(json_object_get(function, "native"), 0), "name"));
    }
    table_end(&table, out);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *ranking = json_object_get(report, MEMBER);

    (void)top;
    print_list(ranking, "by_self", "Script functions, by CPU time in themselves and native code",
               out);
    print_list(ranking, "by_total", "Script functions, by CPU time with what they call", out);
}

const struct report_section report_scripts = {.add = add, .print = print};
