/* Ranks a report's sleeps by stack. */
#include "daemon/report/section.h"
#include "daemon/report/table.h"
#include "daemon/report/where.h"

static void add_sleeps(struct names *names, const struct model_thread *thread, struct tally *times,
                       struct tally *sleepers, struct map *longest)
{
    struct tally own = {0};

    vec_each (slice, &thread->slices) {
        if (!model_state_is_asleep(slice->state))
            continue;
        uint64_t key = tally_key(names_path_of(names, slice->stack), slice->state, 0);
        const struct model_slice *best = map_get_pointer(longest, key);
        tally_add(&own, key, slice->duration_ns);
        if (!best || slice->duration_ns > best->duration_ns)
            map_put_pointer(longest, key, slice);
    }
    vec_each (entry, &own) {
        tally_add(times, entry->key, entry->sum);
        tally_add(sleepers, entry->key, 1);
    }
    tally_free(&own);
}

static void add(json_t *report, const struct report_input *input)
{
    struct names *names = input->names;
    struct tally times = {0}, sleepers = {0};
    struct map longest = {0};
    json_t *list = json_array();
    uint64_t other_ns = 0;

    vec_each (process, &input->model->processes)
        vec_each (thread, &process->threads)
            add_sleeps(names, thread, &times, &sleepers, &longest);
    tally_rank(&times, input->top);
    vec_each (entry, &times) {
        if (json_array_size(list) == MODEL_ROWS_MAX) {
            other_ns += entry->sum;
            continue;
        }
        const struct model_slice *slice = map_get_pointer(&longest, entry->key);
        json_array_append_new(
            list,
            json_pack("{ss sf sf sf sI so so}", "state", model_state_name(tally_state(entry)),
                      "total_ms", model_ms(entry->sum), "longest_ms", model_ms(slice->duration_ns),
                      "longest_at_ms", model_ms(slice->start_ns), "threads",
                      (json_int_t)tally_add(&sleepers, entry->key, 0)->sum, "stack",
                      report_stack_new(names, tally_stack(entry)), "where",
                      report_where_new(names, tally_stack(entry))));
    }
    if (other_ns)
        json_array_append_new(list, json_pack("{ss sf si s[s] ss}", "state", "", "total_ms",
                                              model_ms(other_ns), "threads", 0, "stack",
                                              STORE_LABEL_OTHER, "where", STORE_LABEL_OTHER));
    json_object_set_new(report, "sleeps", list);
    tally_free(&times);
    tally_free(&sleepers);
    map_free(&longest);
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
