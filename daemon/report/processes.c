/* A report's heading: the recording, and how its processes ended. */
#include "daemon/model/filter.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

enum {
    ENDINGS_SHOWN = 15
};

static json_t *process_new(const struct model *model, const struct model_process *process,
                           bool abnormal)
{
    char *ending = model_ending_new(process);
    bool is_signaled = process->ending == WIRE_ENDING_SIGNALED;
    bool has_status = is_signaled || process->ending == WIRE_ENDING_EXITED;
    json_t *json = json_pack(
        "{sI sI ss ss ss ss? sb so sf sf sf sI}", "pid", (json_int_t)process->pid, "parent_pid",
        (json_int_t)process->parent_pid, "name", model_text(model, process->name), "title",
        model_text(model, process->title), "command", model_text(model, process->command), "ending",
        ending, "abnormal", abnormal, "status",
        has_status ? json_integer(process->code + (is_signaled ? 128 : 0)) : json_null(),
        "start_ms", model_ms(process->start_ns), "wall_ms",
        model_ms(process->end_ns - process->start_ns), "cpu_ms",
        model_ms(task_process_cpu_ns(process)), "peak_bytes", (json_int_t)task_peak_bytes(process));
    free(ending);
    return json;
}

static void add(json_t *report, const struct report_input *input)
{
    json_t *list = json_array();
    json_int_t others = 0;

    vec_each (process, &input->model->processes) {
        bool abnormal =
            process->ending == WIRE_ENDING_SIGNALED || process->ending == WIRE_ENDING_VANISHED;
        /* A crash still gets a row where ordinary processes no longer do. */
        if (json_array_size(list) < (size_t)MODEL_ROWS_MAX * (1 + abnormal))
            json_array_append_new(list, process_new(input->model, process, abnormal));
        else
            others++;
    }
    if (others)
        json_array_append_new(list, json_pack("{si ss ss sn sb sI}", "pid", 0, "name",
                                              STORE_LABEL_OTHER, "command", "", "ending",
                                              "abnormal", false, "count", others));
    json_object_set_new(report, "processes", list);

    char *filter = filter_words_new(&input->model->filter);
    if (*filter)
        json_object_set_new(report, "filter", json_string(filter));
    free(filter);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *processes = json_object_get(report, "processes"), *process;
    size_t count = report_count(processes), i, shown = 0;
    size_t threads = report_count(json_object_get(report, "threads"));

    (void)top;
    if (json_array_size(json_object_get(report, "deadlocks")))
        fputc('\n', out);
    table_paragraph(out, 0, "%s (%s%s): %s from %.3f s on, %zu thread%s in %zu process%s",
                    report_text(report, "name"), report_text(report, "id"),
                    json_is_true(json_object_get(report, "live")) ? ", live" : "",
                    table_time_text(report_number(report, "duration_ms")).text,
                    report_number(report, "from_ms") / 1000, threads, threads == 1 ? "" : "s",
                    count, count == 1 ? "" : "es");
    if (*report_text(report, "filter"))
        table_paragraph(out, 2, "only %s", report_text(report, "filter"));
    json_array_foreach (processes, i, process) {
        const char *ending = report_text(process, "ending");
        if (*ending && (i == 0 || json_is_true(json_object_get(process, "abnormal"))) &&
            shown++ < ENDINGS_SHOWN)
            table_paragraph(out, 2, "%s (%.0f) %s", report_text(process, "name"),
                            report_number(process, "pid"), ending);
    }
}

const struct report_section report_processes = {.add = add, .print = print};
