/* Ranks a report's zones by name. */
#include "daemon/report/section.h"
#include "daemon/report/table.h"

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    json_t *list = json_array();

    for (size_t i = 0; i < MIN(model->zones.count, input->top); i++) {
        const struct model_total *zone = &model->zones.items[i];
        json_array_append_new(
            list,
            json_pack("{ss ss sI sI sf sf sf sf}", "name", model_text(model, zone->name),
                      "category", model_text(model, zone->category), "count",
                      (json_int_t)zone->count, "open", (json_int_t)zone->open_count, "total_ms",
                      model_ms(zone->total_ns), "mean_ms", model_ms(zone->total_ns / zone->count),
                      "longest_ms", model_ms(zone->longest_ns), "longest_at_ms",
                      model_ms(zone->longest_start_ns)));
    }
    json_object_set_new(report, "zones", list);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Zones", "rrrrrl", "total|count|mean|longest|at|zone");
    json_t *zone;
    size_t i;

    (void)top;
    json_array_foreach (json_object_get(report, "zones"), i, zone) {
        table_time(&table, report_number(zone, "total_ms"));
        table_cell(&table, "%.0f", report_number(zone, "count"));
        table_time(&table, report_number(zone, "mean_ms"));
        table_time(&table, report_number(zone, "longest_ms"));
        table_moment(&table, report_number(zone, "longest_at_ms"));
        if (report_number(zone, "open") > 0)
            table_cell(&table, "%s (%.0f open)", report_text(zone, "name"),
                       report_number(zone, "open"));
        else
            table_cell(&table, "%s", report_text(zone, "name"));
    }
    table_end(&table, out);
}

static void list_rankings(struct report_rankings *rankings)
{
    vec_push(rankings, (struct report_ranking){.key = "zones",
                                               .title = "Zones",
                                               .heading = "zone",
                                               .list = "zones",
                                               .amount = "total"});
}

const struct report_section report_zones = {add, print, list_rankings};
