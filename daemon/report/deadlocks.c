/* Lists the cycles of threads that each waited for the next. */
#include <string.h>

#include "daemon/report/section.h"
#include "daemon/report/table.h"
#include "daemon/report/where.h"

enum {
    DEADLOCKS_MAX = 256
};

struct member {
    struct model_task task;
    const struct model_marker *marker;
};

static int by_cycle(const void *left, const void *right)
{
    const struct model_marker *a = ((const struct member *)left)->marker;
    const struct model_marker *b = ((const struct member *)right)->marker;
    return MODEL_ORDER(a->start_ns, b->start_ns)
               ?: MODEL_ORDER(a->values[STORE_DEADLOCK_CYCLE], b->values[STORE_DEADLOCK_CYCLE]);
}

static const struct model_cause *cause_of(const struct model *model, const struct member *member)
{
    return &model->causes.items[member->marker->values[STORE_SLEEP_CAUSE]];
}

static json_t *member_new(const struct report_input *input, const struct member *member)
{
    const struct model *model = input->model;
    const struct model_marker *marker = member->marker;
    const struct model_cause *cause = cause_of(model, member);
    struct model_task holder =
        task_index_thread(input->tasks, cause->peer_tid, marker->start_ns + 1);
    uint32_t path = names_path_of(input->names, marker->stack);

    return json_pack(
        "{sI sI ss ss ss sI ss sf sf so so}", "pid", (json_int_t)member->task.process->pid, "tid",
        (json_int_t)member->task.thread->tid, "name", model_text(model, member->task.thread->name),
        "kind", wait_kind_name(cause->kind), "lock", model_text(model, cause->what), "holder",
        (json_int_t)cause->peer_tid, "holder_name",
        model_text(model, holder.thread ? holder.thread->name : 0), "at_ms",
        model_ms(marker->start_ns), "ms", model_ms(marker->duration_ns), "stack",
        report_stack_new(input->names, path), "where", report_where_new(input->names, path));
}

/* Each is followed by the one that it waits for. */
static json_t *cycle_new(const struct report_input *input, struct member *members, size_t count)
{
    json_t *cycle = json_array();
    uint64_t tid = members->marker->values[STORE_DEADLOCK_CYCLE];

    for (size_t i = 0; i < count; i++) {
        for (size_t later = i; later < MIN(count, i + DEADLOCKS_MAX); later++) {
            struct member next = members[later];
            if (next.task.thread->tid == tid) {
                members[later] = members[i];
                members[i] = next;
            }
        }
        json_array_append_new(cycle, member_new(input, &members[i]));
        tid = cause_of(input->model, &members[i])->peer_tid;
    }
    return cycle;
}

static void add(json_t *report, const struct report_input *input)
{
    VEC(struct member) members = {0};
    json_t *list = json_array();

    vec_each (process, model_all_processes(input->model))
        vec_each (thread, &process->threads)
            vec_each (marker, &thread->markers)
                if (marker->type == STORE_DEADLOCK)
                    vec_push(&members, (struct member){{process, thread}, marker});
    vec_sort(&members, by_cycle);
    for (size_t first = 0, end = 0; first < members.count && json_array_size(list) < DEADLOCKS_MAX;
         first = end) {
        while (end < members.count && !by_cycle(&members.items[first], &members.items[end]))
            end++;
        json_array_append_new(list, cycle_new(input, &members.items[first], end - first));
    }
    json_object_set_new(report, "deadlocks", list);
    vec_free(&members);
}

static void print_member(json_t *member, FILE *out)
{
    const char *kind = report_text(member, "kind"), *lock = report_text(member, "lock");
    bool is_named = *lock && strncmp(lock, kind, strlen(kind)) == 0 && lock[strlen(kind)] == ':';
    char *object =
        *lock ? memory_printf("%s%s%s, held by", is_named ? "" : kind, is_named ? "" : " ", lock)
              : memory_printf("the end of");

    table_paragraph(out, 2, "%s (%.0f) waits for %s %s (%.0f)", report_text(member, "name"),
                    report_number(member, "tid"), object, report_text(member, "holder_name"),
                    report_number(member, "holder"));
    table_paragraph(out, 6, "in %s", report_text(member, "where"));
    free(object);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *cycles = json_object_get(report, "deadlocks"), *member;
    size_t i;

    for (size_t at = 0; at < MIN(json_array_size(cycles), top); at++) {
        json_t *cycle = json_array_get(cycles, at), *first = json_array_get(cycle, 0);
        size_t count = json_array_size(cycle);
        if (at)
            fputc('\n', out);
        table_paragraph(out, 0, "A deadlock of %zu thread%s, for %s from %.3f s on", count,
                        count == 1 ? "" : "s", table_time_text(report_number(first, "ms")).text,
                        report_number(first, "at_ms") / 1000);
        json_array_foreach (cycle, i, member)
            print_member(member, out);
    }
}

const struct report_section report_deadlocks = {.add = add, .print = print};
