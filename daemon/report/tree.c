/* The call tree, which a report has only when it is asked for. */
#include "daemon/report/tree.h"

#include "daemon/model/call_tree.h"
#include "daemon/report/table.h"

enum {
    CALLS_PER_ENTRY = 4,
    CALLS_MAX = 100000,
    INDENT_MAX = 40, /* deeper calls are numbered, so that their names still fit */
};

json_t *report_tree_new(const struct report_input *input, const struct metric *metric)
{
    const struct metric_unit *unit = metric->unit;
    struct call_tree tree = {0};
    json_t *calls = json_array();

    call_tree_build(&tree, input->names, metric, CALL_TREE_FROM_MAIN);
    uint64_t least =
        call_tree_threshold(&tree, MIN(input->top, CALLS_MAX / CALLS_PER_ENTRY) * CALLS_PER_ENTRY);
    for (uint32_t at = 0; (at = call_tree_next(&tree, at, least));) {
        const struct call_tree_node *node = &tree.nodes.items[at];
        const struct names_function *function = &input->names->functions.items[node->what];
        json_array_append_new(
            calls, json_pack("{sI ss ss sf sf}", "depth", (json_int_t)node->depth - 1, "name",
                             names_text(input->names, function->name), "library",
                             names_text(input->names, function->library),
                             report_key("total", unit).text, (double)node->total / unit->scale,
                             report_key("self", unit).text, (double)node->self / unit->scale));
    }
    json_t *json =
        json_pack("{ss sf sI so}", "metric", metric->name, report_key("total", unit).text,
                  (double)tree.nodes.items[0].total / unit->scale, "left_out",
                  (json_int_t)(tree.nodes.count - 1 - json_array_size(calls)), "calls", calls);
    call_tree_free(&tree);
    return json;
}

static void print_calls(json_t *tree, const struct metric *metric, FILE *out)
{
    struct report_key total = report_key("total", metric->unit),
                      self = report_key("self", metric->unit);
    char *title = memory_printf("Call tree, by %s", metric->words);
    struct table table = table_begin(title, "rrrfl", "total|%|self|function|library");
    json_t *call;
    size_t i;

    json_array_foreach (json_object_get(tree, "calls"), i, call) {
        int depth = (int)report_number(call, "depth");
        char number[16] = "";
        if (depth > INDENT_MAX)
            snprintf(number, sizeof number, "%d: ", depth);
        table_cell(&table, "%s",
                   table_amount_text(metric->unit, report_number(call, total.text)).text);
        table_share(&table, report_number(call, total.text), report_number(tree, total.text));
        table_cell(&table, "%s",
                   table_amount_text(metric->unit, report_number(call, self.text)).text);
        table_cell(&table, "%*s%s%s", MIN(depth, INDENT_MAX), "", number,
                   report_text(call, "name"));
        table_cell(&table, "%s", report_text(call, "library"));
    }
    table_end(&table, out);
    if (report_number(tree, "left_out") > 0)
        table_paragraph(out, 2, "%.0f lighter calls are left out; --top or --focus shows more",
                        report_number(tree, "left_out"));
    else if (!json_array_size(json_object_get(tree, "calls")))
        fprintf(out, "\nThere is no %s here.\n", metric->words);
    free(title);
}

void report_tree_print(json_t *report, size_t top, FILE *out)
{
    json_t *tree = json_object_get(report, "tree");
    const struct metric *metric;
    struct error error;

    report_processes.print(report, top, out);
    if (metric_parse(report_text(tree, "metric"), &metric, &error) == 0)
        print_calls(tree, metric, out);
    report_quality.print(report, top, out);
}
