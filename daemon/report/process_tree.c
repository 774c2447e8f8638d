/* Shows a report's processes as a tree, and sums them by program. */
#include "daemon/report/section.h"
#include "daemon/report/table.h"

enum {
    INDENT_MAX = 12
};

static void add(json_t *report, const struct report_input *input)
{
    struct tally cpu = {0}, counts = {0}, lengths = {0}, peaks = {0};
    json_t *list = json_array();

    vec_each (process, &input->model->processes) {
        struct tally_entry *peak = tally_add(&peaks, process->name, 0);
        peak->sum = MAX(peak->sum, task_peak_bytes(process));
        tally_add(&cpu, process->name, task_process_cpu_ns(process));
        tally_add(&counts, process->name, 1);
        tally_add(&lengths, process->name, process->end_ns - process->start_ns);
    }
    tally_rank(&cpu, MIN(input->top, MODEL_ROWS_MAX));
    vec_each (entry, &cpu)
        json_array_append_new(
            list,
            json_pack("{ss sI sf sf sI}", "name", model_text(input->model, (uint32_t)entry->key),
                      "processes", (json_int_t)tally_add(&counts, entry->key, 0)->sum, "wall_ms",
                      model_ms(tally_add(&lengths, entry->key, 0)->sum), "cpu_ms",
                      model_ms(entry->sum), "peak_bytes",
                      (json_int_t)tally_add(&peaks, entry->key, 0)->sum));
    json_object_set_new(report, "programs", list);
    tally_free(&cpu);
    tally_free(&counts);
    tally_free(&lengths);
    tally_free(&peaks);
}

static void add_figures(struct table *table, json_t *entry)
{
    double peak = report_number(entry, "peak_bytes");

    table_time(table, report_number(entry, "wall_ms"));
    table_time(table, report_number(entry, "cpu_ms"));
    table_cell(table, "%s", peak > 0 ? table_amount_text(&metric_bytes, peak).text : "");
}

static void add_row(struct table *table, json_t *process, size_t depth)
{
    const char *command = report_text(process, "command");
    json_t *status = json_object_get(process, "status");

    table_cell(table, "%.0f", report_number(process, "pid"));
    table_moment(table, report_number(process, "start_ms"));
    add_figures(table, process);
    if (json_is_integer(status))
        table_cell(table, "%.0f", json_number_value(status));
    else
        table_cell(table, "%s", *report_text(process, "ending") ? "ended" : "runs");
    table_cell(table, "%*s%s", 2 * (int)MIN(depth, INDENT_MAX), "",
               *command ? command : report_text(process, "name"));
}

/* Node 0 is above all, and node i is process i - 1. */
struct node {
    size_t parent, first_child, next, depth;
    bool shown;
};

/* The longest are shown, with all that are above them. A parent comes before its children. */
static struct node *nodes_new(json_t *processes, size_t top)
{
    size_t count = json_array_size(processes), i;
    struct node *nodes = memory_new((count + 1) * sizeof *nodes);
    struct tally longest = {0};
    struct map by_pid = {0};
    json_t *process;

    json_array_foreach (processes, i, process) {
        size_t parent = map_get(&by_pid, (uint64_t)report_number(process, "parent_pid"));
        nodes[i + 1] = (struct node){.parent = parent, .depth = nodes[parent].depth + 1};
        if (report_number(process, "pid") <= 0)
            continue;
        map_put(&by_pid, (uint64_t)report_number(process, "pid"), i + 1);
        tally_add(&longest, i + 1, (uint64_t)(report_number(process, "wall_ms") * 1000));
    }
    tally_rank(&longest, top);
    vec_each (entry, &longest)
        nodes[entry->key].shown = true;
    for (i = count; i; i--) {
        if (!nodes[i].shown)
            continue;
        struct node *parent = &nodes[nodes[i].parent];
        parent->shown = true;
        nodes[i].next = parent->first_child;
        parent->first_child = i;
    }
    tally_free(&longest);
    map_free(&by_pid);
    return nodes;
}

static void print_tree(json_t *processes, size_t top, FILE *out)
{
    struct table table = table_begin(
        report_count(processes) > top ? "Processes, the longest (--top shows more)" : "Processes",
        "rrrrrrl", "pid|from|wall|CPU|memory|status|command");
    struct node *nodes = nodes_new(processes, top);

    for (size_t at = nodes->first_child; at;) {
        add_row(&table, json_array_get(processes, at - 1), nodes[at].depth - 1);
        size_t next = nodes[at].first_child;
        for (; !next && at; at = nodes[at].parent)
            next = nodes[at].next;
        at = next;
    }
    table_end(&table, out);
    free(nodes);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *processes = json_object_get(report, "processes");
    json_t *programs = json_object_get(report, "programs"), *program;
    size_t i;

    if (json_array_size(processes) < 2)
        return;
    print_tree(processes, top, out);
    /* With one process of each, it would say nothing new. */
    if (json_array_size(programs) == report_count(processes))
        return;
    struct table table =
        table_begin("Programs, most CPU first", "rrrrl", "processes|wall|CPU|memory|program");
    json_array_foreach (programs, i, program) {
        table_cell(&table, "%.0f", report_number(program, "processes"));
        add_figures(&table, program);
        table_cell(&table, "%s", report_text(program, "name"));
    }
    table_end(&table, out);
}

const struct report_section report_process_tree = {.add = add, .print = print};
