/* Under a focus: who calls that function, what it calls, and the lines on which its time goes. */
#include "daemon/model/filter.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

#define NOBODY UINT32_MAX

enum list {
    FUNCTIONS,
    CALLERS,
    CALLEES,
    LINES,
    LIST_COUNT
};

static const struct {
    const char *key, *title, *nobody;
} lists[LIST_COUNT] = {
    [FUNCTIONS] = {"functions", "Focus, with its share of the whole window", ""},
    [CALLERS] = {"callers", "Its callers", "[root]"},
    [CALLEES] = {"callees", "What it calls", "[self]"},
    [LINES] = {"lines", "Its lines, with what they call", ""},
};

/* Both are keyed by a function, and for LINES by its line too. */
struct times {
    struct tally wall, cpu;
};

static uint32_t namesake_of(const struct names *names, const struct names_call *call)
{
    return call ? names->functions.items[call->function].namesake : NOBODY;
}

/* In a recursion the caller is that of the outermost call, and the rest is of the innermost. */
static void find_keys(const struct names *names, const bool *focused, uint32_t stack,
                      uint64_t keys[LIST_COUNT])
{
    const struct store_stack_row *stacks = names->model->tables.stacks.items;
    const struct names_call *inner = NULL;
    bool found = false;

    for (; stack; stack = stacks[stack].parent) {
        const struct names_frame *frame = &names->frames[stacks[stack].frame];
        for (uint32_t i = frame->depth; i--;) {
            const struct names_call *call = &names->calls.items[frame->first_call + i];
            if (focused[call->function] && !found) {
                keys[FUNCTIONS] = namesake_of(names, call);
                keys[CALLEES] = namesake_of(names, inner);
                keys[LINES] = (uint64_t)call->line << 32 | call->function;
                found = true;
            }
            if (focused[call->function])
                keys[CALLERS] = NOBODY;
            else if (inner && focused[inner->function])
                keys[CALLERS] = namesake_of(names, call);
            inner = call;
        }
    }
}

static void sum_times(const struct names *names, struct times times[LIST_COUNT])
{
    bool *focused = filter_focused_new(names);
    struct tally stacks = {0};

    vec_each (process, &names->model->processes)
        vec_each (thread, &process->threads)
            vec_each (slice, &thread->slices)
                tally_add(&stacks, tally_key(slice->stack, slice->state, 0), slice->duration_ns);
    vec_each (entry, &stacks) {
        uint64_t keys[LIST_COUNT] = {0};
        find_keys(names, focused, tally_stack(entry), keys);
        for (size_t list = 0; list < LIST_COUNT; list++) {
            tally_add(&times[list].wall, keys[list], entry->sum);
            if (model_state_is_running(tally_state(entry)))
                tally_add(&times[list].cpu, keys[list], entry->sum);
        }
    }
    tally_free(&stacks);
    free(focused);
}

static json_t *entry_new(const struct names *names, enum list list, uint64_t key)
{
    if (key == NOBODY)
        return json_pack("{ss ss}", "name", lists[list].nobody, "library", "");
    const struct names_function *function = &names->functions.items[(uint32_t)key];
    if (list == LINES)
        return json_pack("{ss ss sI}", "name", names_text(names, function->name), "file",
                         names_text(names, function->file), "line", (json_int_t)(key >> 32));
    return json_pack("{ss ss}", "name", names_text(names, function->name), "library",
                     names_text(names, function->library));
}

/* Frees the times. */
static json_t *list_new(const struct report_input *input, enum list list, struct times *times)
{
    json_t *entries = json_array();

    tally_rank(&times->wall, MIN(input->top, MODEL_ROWS_MAX));
    vec_each (wall, &times->wall) {
        json_t *entry = entry_new(input->names, list, wall->key);
        json_object_set_new(entry, "wall_ms", json_real(model_ms(wall->sum)));
        json_object_set_new(entry, "cpu_ms",
                            json_real(model_ms(tally_add(&times->cpu, wall->key, 0)->sum)));
        json_array_append_new(entries, entry);
    }
    tally_free(&times->wall);
    tally_free(&times->cpu);
    return entries;
}

static json_t *sums_new(const struct model_processes *processes)
{
    uint64_t wall_ns = 0, cpu_ns = 0;

    vec_each (process, processes) {
        vec_each (thread, &process->threads) {
            for (int state = 0; state < WIRE_STATE_COUNT; state++) {
                wall_ns += thread->state_ns[state];
                cpu_ns += model_state_is_running(state) ? thread->state_ns[state] : 0;
            }
        }
    }
    return json_pack("{sf sf}", "wall_ms", model_ms(wall_ns), "cpu_ms", model_ms(cpu_ns));
}

static void add(json_t *report, const struct report_input *input)
{
    struct times times[LIST_COUNT] = {0};

    if (!*input->model->filter.focus)
        return;
    json_t *focus = sums_new(&input->model->processes);
    json_object_set_new(focus, "whole", sums_new(model_all_processes(input->model)));
    sum_times(input->names, times);
    for (size_t list = 0; list < LIST_COUNT; list++)
        json_object_set_new(focus, lists[list].key, list_new(input, list, &times[list]));
    json_object_set_new(report, "focus", focus);
}

static void print_list(json_t *focus, enum list list, FILE *out)
{
    struct table table =
        list == LINES ? table_begin(lists[list].title, "rrrrp", "wall|%|CPU|%|line")
                      : table_begin(lists[list].title, "rrrrfl", "wall|%|CPU|%|function|library");
    json_t *whole = list == FUNCTIONS ? json_object_get(focus, "whole") : focus, *entry;
    size_t i;

    json_array_foreach (json_object_get(focus, lists[list].key), i, entry) {
        table_time(&table, report_number(entry, "wall_ms"));
        table_share(&table, report_number(entry, "wall_ms"), report_number(whole, "wall_ms"));
        table_time(&table, report_number(entry, "cpu_ms"));
        table_share(&table, report_number(entry, "cpu_ms"), report_number(whole, "cpu_ms"));
        if (list != LINES) {
            table_cell(&table, "%s", report_text(entry, "name"));
            table_cell(&table, "%s", report_text(entry, "library"));
        } else if (report_number(entry, "line") > 0) {
            table_cell(&table, "%s:%.0f", report_text(entry, "file"), report_number(entry, "line"));
        } else {
            table_cell(&table, "unknown: build with -g, or give --symbols");
        }
    }
    table_end(&table, out);
}

static void print(json_t *report, size_t top, FILE *out)
{
    (void)top;
    for (size_t list = 0; list < LIST_COUNT; list++)
        print_list(json_object_get(report, "focus"), list, out);
}

const struct report_section report_focus = {.add = add, .print = print};
