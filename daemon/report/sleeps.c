/* Ranks a report's sleeps by stack. */
#include "daemon/report/sleep_groups.h"
#include "daemon/report/table.h"
#include "daemon/report/where.h"

static void add(json_t *report, const struct report_input *input)
{
    struct sleep_groups groups = sleep_groups_new(input, false);
    json_t *list = json_array();
    uint64_t other_ns = 0;

    vec_each (group, &groups) {
        const struct tally_entry *entry = &group->total;
        if (json_array_size(list) == MODEL_ROWS_MAX) {
            other_ns += entry->sum;
            continue;
        }
        json_array_append_new(
            list,
            json_pack("{ss sf sf sf sI so so}", "state", model_state_name(tally_state(entry)),
                      "total_ms", model_ms(entry->sum), "longest_ms",
                      model_ms(group->longest->duration_ns), "longest_at_ms",
                      model_ms(group->longest->start_ns), "threads", (json_int_t)group->threads,
                      "stack", report_stack_new(input->names, tally_stack(entry)), "where",
                      report_where_new(input->names, tally_stack(entry))));
    }
    if (other_ns)
        json_array_append_new(list, json_pack("{ss sf si s[s] ss}", "state", "", "total_ms",
                                              model_ms(other_ns), "threads", 0, "stack",
                                              STORE_LABEL_OTHER, "where", STORE_LABEL_OTHER));
    json_object_set_new(report, "sleeps", list);
    vec_free(&groups);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Sleeps", "rlrl", "time|state|threads|call < caller");
    json_t *sleep;
    size_t i;

    (void)top;
    json_array_foreach (json_object_get(report, "sleeps"), i, sleep) {
        table_time(&table, report_number(sleep, "total_ms"));
        table_cell(&table, "%s", report_text(sleep, "state"));
        table_cell(&table, "%.0f", report_number(sleep, "threads"));
        table_cell(&table, "%s", report_text(sleep, "where"));
    }
    table_end(&table, out);
}

static const char *name_of(json_t *sleep)
{
    return report_text(sleep, "where");
}

static void list_rankings(struct report_rankings *rankings)
{
    vec_push(rankings, (struct report_ranking){.key = "sleeps",
                                               .title = "Sleeps",
                                               .heading = "call < caller",
                                               .list = "sleeps",
                                               .amount = "total",
                                               .name_of = name_of});
}

const struct report_section report_sleeps = {add, print, list_rankings};
