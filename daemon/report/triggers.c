/* Lists the moments at which a recording was pinned. */
#include "daemon/report/section.h"
#include "daemon/report/table.h"

static void add(json_t *report, const struct report_input *input)
{
    json_t *list = json_array();

    vec_each (note, &input->model->notes)
        if (note->kind == MODEL_TRIGGER)
            json_array_append_new(list, json_pack("{sf ss}", "at_ms", model_ms(note->start_ns),
                                                  "reason", model_text(input->model, note->text)));
    json_object_set_new(report, "triggers", list);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Triggers", "rl", "at|reason");
    json_t *triggers = json_object_get(report, "triggers");

    for (size_t i = 0; i < MIN(json_array_size(triggers), top); i++) {
        table_moment(&table, report_number(json_array_get(triggers, i), "at_ms"));
        table_cell(&table, "%s", report_text(json_array_get(triggers, i), "reason"));
    }
    table_end(&table, out);
}

const struct report_section report_triggers = {.add = add, .print = print};
