/* Ranks what threads waited for, with whom they waited on and what that one did meanwhile. */
#include <string.h>

#include "daemon/base/sorted.h"
#include "daemon/report/activities.h"
#include "daemon/report/sleep_groups.h"
#include "daemon/report/table.h"
#include "daemon/report/where.h"

enum {
    WAITS_STUDIED = 64,
    WAITS_EXPLAINED = 5,
    DETAILS_MAX = 3,
};

/* When any thread was in one group's sleep. */
struct span {
    uint64_t from_ns, to_ns;
};

struct spans {
    struct span *items;
    size_t count, capacity;
};

static const struct model_cause *cause_of(const struct model *model,
                                          const struct sleep_group *group)
{
    return &model->causes.items[tally_tag(&group->total)];
}

static void collect_spans(const struct report_input *input, const struct sleep_groups *groups,
                          struct spans spans[WAITS_STUDIED])
{
    struct map wanted = {0};

    for (size_t i = 0; i < MIN(groups->count, WAITS_STUDIED); i++)
        if (cause_of(input->model, &groups->items[i])->peer_pid)
            map_put_pointer(&wanted, groups->items[i].total.key, &spans[i]);
    vec_each (process, &input->model->processes) {
        vec_each (thread, &process->threads) {
            vec_each (slice, &thread->slices) {
                if (!slice->cause)
                    continue;
                uint32_t path = names_path_of(input->names, slice->stack);
                struct spans *own =
                    map_get_pointer(&wanted, tally_key(path, slice->state, slice->cause));
                if (own)
                    vec_push(own,
                             (struct span){slice->start_ns, slice->start_ns + slice->duration_ns});
            }
        }
    }
    map_free(&wanted);
}

static void study_peer(json_t *wait, const struct report_input *input,
                       const struct sleep_group *group, struct spans *spans)
{
    struct activities activities = {0};
    uint64_t reached_ns = 0, examined_ns = 0;

    vec_sort(spans, sorted_compare);
    vec_each (span, spans) {
        uint64_t from_ns = MAX(span->from_ns, reached_ns);
        struct model_task peer = task_index_peer(input->tasks, group->sleeper.process->pid,
                                                 cause_of(input->model, group), span->to_ns);
        if (from_ns >= span->to_ns || !peer.thread)
            continue;
        activities_add(&activities, input->names, peer.thread, from_ns, span->to_ns);
        examined_ns += span->to_ns - from_ns;
        reached_ns = span->to_ns;
    }
    json_object_update_new(wait,
                           json_pack("{sf so}", "examined_ms", model_ms(examined_ns), "peer_was",
                                     activities_take(&activities, input->names, DETAILS_MAX)));
}

static json_t *peer_new(const struct report_input *input, const struct sleep_group *group)
{
    const struct model_cause *cause = cause_of(input->model, group);
    struct model_task peer = task_index_peer(input->tasks, group->sleeper.process->pid, cause,
                                             group->sleeper.thread->end_ns);
    bool is_sole = peer.thread && peer.process->threads.count == 1;
    uint32_t tid = cause->peer_tid ?: is_sole ? peer.thread->tid : 0;
    uint32_t name = tid && peer.thread ? peer.thread->name
                    : peer.process     ? peer.process->name
                                       : cause->peer_name;

    if (!cause->peer_pid)
        return json_null();
    return json_pack("{sI so ss sb}", "pid", (json_int_t)cause->peer_pid, "tid",
                     tid ? json_integer(tid) : json_null(), "name", model_text(input->model, name),
                     "recorded", peer.process != NULL);
}

static json_t *wait_new(const struct report_input *input, const struct sleep_group *group)
{
    const struct model *model = input->model;
    const struct model_cause *cause = cause_of(model, group);
    uint32_t path = tally_stack(&group->total);

    return json_pack(
        "{ss ss ss sf sf sf sI sI sI ss so so so}", "kind", wait_kind_name(cause->kind), "what",
        model_text(model, cause->what), "state", model_state_name(tally_state(&group->total)),
        "total_ms", model_ms(group->total.sum), "longest_ms", model_ms(group->longest->duration_ns),
        "longest_at_ms", model_ms(group->longest->start_ns), "threads", (json_int_t)group->threads,
        "pid", (json_int_t)group->sleeper.process->pid, "tid",
        (json_int_t)group->sleeper.thread->tid, "name",
        model_text(model, group->sleeper.thread->name), "stack",
        report_stack_new(input->names, path), "where", report_where_new(input->names, path), "peer",
        peer_new(input, group));
}

static void add(json_t *report, const struct report_input *input)
{
    struct sleep_groups groups = sleep_groups_new(input, true);
    struct spans spans[WAITS_STUDIED] = {0};
    json_t *list = json_array();

    collect_spans(input, &groups, spans);
    for (size_t i = 0; i < MIN(groups.count, MODEL_ROWS_MAX); i++) {
        json_t *wait = wait_new(input, &groups.items[i]);
        study_peer(wait, input, &groups.items[i],
                   i < WAITS_STUDIED ? &spans[i] : &(struct spans){0});
        json_array_append_new(list, wait);
    }
    for (size_t i = 0; i < WAITS_STUDIED; i++)
        vec_free(&spans[i]);
    json_object_set_new(report, "waits", list);
    vec_free(&groups);
}

/* A line that belongs to the row above. */
static void begin_detail(struct table *table)
{
    for (int column = 0; column < 4; column++)
        table_cell(table, "%s", "");
}

static void add_peer(struct table *table, json_t *wait, bool explains)
{
    json_t *peer = json_object_get(wait, "peer"), *activity;
    bool is_lock = strcmp(report_text(wait, "state"), model_state_name(WIRE_STATE_LOCK)) == 0;
    double examined_ms = report_number(wait, "examined_ms");
    size_t i;

    bool is_thread = json_is_integer(json_object_get(peer, "tid"));
    begin_detail(table);
    table_cell(table, "  %s %s%s (%.0f)%s", is_lock ? "held by" : "on", is_thread ? "" : "process ",
               report_text(peer, "name"), report_number(peer, is_thread ? "tid" : "pid"),
               json_is_true(json_object_get(peer, "recorded")) ? ""
                                                               : ", not recorded: attach to both");
    json_array_foreach (json_object_get(wait, "peer_was"), i, activity) {
        double share = MIN(report_number(activity, "ms") / examined_ms, 1);
        if (i && (!explains || share < 0.1))
            break;
        char *words = activity_words_new(activity);
        begin_detail(table);
        table_cell(table, "    %.0f%% %s", 100 * share, words);
        free(words);
    }
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table =
        table_begin("Waits", "rlrll", "time|thread|tid|kind|for what, where and on whom");
    size_t explained = 0, i;
    json_t *wait;

    (void)top;
    json_array_foreach (json_object_get(report, "waits"), i, wait) {
        double others = report_number(wait, "threads") - 1;
        table_time(&table, report_number(wait, "total_ms"));
        if (others > 0)
            table_cell(&table, "%s +%.0f", report_text(wait, "name"), others);
        else
            table_cell(&table, "%s", report_text(wait, "name"));
        table_cell(&table, "%.0f", report_number(wait, "tid"));
        table_cell(&table, "%s", report_text(wait, "kind"));
        if (*report_text(wait, "what")) {
            table_cell(&table, "%s", report_text(wait, "what"));
            begin_detail(&table);
        }
        table_cell(&table, "%sin %s", *report_text(wait, "what") ? "  " : "",
                   report_text(wait, "where"));
        if (json_is_object(json_object_get(wait, "peer")))
            add_peer(&table, wait, explained++ < WAITS_EXPLAINED);
    }
    table_end(&table, out);
}

const struct report_section report_waits = {.add = add, .print = print};
