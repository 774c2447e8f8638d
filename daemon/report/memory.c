/* A report's resident memory: each process's, and the stacks whose page faults grew it. */
#include "daemon/model/heap/growth.h"
#include "daemon/report/heap_sites.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

enum {
    /* The text leaves out less than this, which every program has as it starts. */
    GROWTH_SHOWN_BYTES = 4 << 20,
};

static json_t *process_new(const struct model *model, const struct model_process *process,
                           const struct model_track *track)
{
    const struct model_point *peak = track->points.items;

    vec_each (point, &track->points)
        if (point->level > peak->level)
            peak = point;
    return json_pack("{sI ss sI sI sf sI}", "pid", (json_int_t)process->pid, "name",
                     model_text(model, process->name), "start_bytes",
                     (json_int_t)track->points.items->level, "peak_bytes", (json_int_t)peak->level,
                     "peak_at_ms", model_ms(peak->time_ns), "end_bytes",
                     (json_int_t)vec_last(&track->points)->level);
}

static json_t *growth_new(const struct report_input *input, const struct tally *by_stack)
{
    struct tally sites = {0};
    struct map stack_of = {0};
    json_t *list = json_array();

    vec_each (entry, by_stack) {
        uint64_t key = entry->key ? heap_site_key(input->names, tally_stack(entry)) : 0;
        tally_add(&sites, key, entry->sum);
        if (key)
            map_put(&stack_of, key, entry->key);
    }
    tally_rank(&sites, MIN(input->top, MODEL_ROWS_MAX));
    vec_each (entry, &sites) {
        json_t *site =
            entry->key ? heap_site_json_new(input->names, (uint32_t)map_get(&stack_of, entry->key))
                       : json_pack("{ss ss si ss s[s]}", "function", STORE_LABEL_NOT_SAMPLED,
                                   "file", "", "line", 0, "where", STORE_LABEL_NOT_SAMPLED, "stack",
                                   STORE_LABEL_NOT_SAMPLED);
        json_object_set_new(site, "bytes", json_integer((json_int_t)entry->sum));
        json_array_append_new(list, site);
    }
    tally_free(&sites);
    map_free(&stack_of);
    return list;
}

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    struct tally by_stack = {0}, peaks = {0};
    json_t *all = json_array(), *processes = json_array();

    vec_each (process, &model->processes) {
        const struct model_track *track = growth_resident_track(process);
        if (!track)
            continue;
        json_t *entry = process_new(model, process, track);
        vec_push(&peaks, (struct tally_entry){json_array_size(all),
                                              (uint64_t)report_number(entry, "peak_bytes")});
        json_array_append_new(all, entry);
        growth_add(&by_stack, model, process);
    }
    tally_rank(&peaks, MODEL_ROWS_MAX);
    vec_each (entry, &peaks)
        json_array_append(processes, json_array_get(all, entry->key));
    json_object_set_new(
        report, "memory",
        json_pack("{so so}", "processes", processes, "growth", growth_new(input, &by_stack)));
    json_decref(all);
    tally_free(&by_stack);
    tally_free(&peaks);
}

static void put_bytes(struct table *table, json_t *object, const char *key)
{
    table_cell(table, "%s", table_amount_text(&metric_bytes, report_number(object, key)).text);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Resident memory", "rrrrl", "start|peak|end|peak at|process");
    json_t *memory = json_object_get(report, "memory"), *entry;
    size_t i;

    json_array_foreach (json_object_get(memory, "processes"), i, entry) {
        if (i == top)
            break;
        put_bytes(&table, entry, "start_bytes");
        put_bytes(&table, entry, "peak_bytes");
        put_bytes(&table, entry, "end_bytes");
        table_moment(&table, report_number(entry, "peak_at_ms"));
        table_cell(&table, "%s (%.0f)", report_text(entry, "name"), report_number(entry, "pid"));
    }
    table_end(&table, out);
    table =
        table_begin("Growth of resident memory, by page faults", "rpl", "about|line|call < caller");
    json_array_foreach (json_object_get(memory, "growth"), i, entry) {
        if (report_number(entry, "bytes") < GROWTH_SHOWN_BYTES)
            break;
        char *line = heap_site_line_new(entry);
        put_bytes(&table, entry, "bytes");
        table_cell(&table, "%s", line);
        table_cell(&table, "%s", report_text(entry, "where"));
        free(line);
    }
    table_end(&table, out);
}

const struct report_section report_memory = {.add = add, .print = print};
