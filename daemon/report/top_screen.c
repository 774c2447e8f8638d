/* A report as one screen, in shares of its window. */
#include "daemon/report/top_screen.h"

#include "daemon/report/section.h"
#include "daemon/report/table.h"
#include "daemon/report/threads.h"

enum {
    THREADS,
    FUNCTIONS,
    WAITS,
    TABLE_COUNT
};

enum {
    TABLE_HEAD_LINES = 3
};

static void print_threads(json_t *list, size_t count, double duration_ms, FILE *out)
{
    struct table table = table_begin("Threads, most CPU first", "rrrrrrl",
                                     "User|Kernel|Preempted|Lock|Idle|tid|thread");

    for (size_t i = 0; i < count; i++) {
        json_t *thread = json_array_get(list, i), *states = json_object_get(thread, "states");
        for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
            table_share(&table, report_number(states, report_state_keys[state]), duration_ms);
        table_cell(&table, "%.0f", report_number(thread, "tid"));
        table_cell(&table, "%s", report_text(thread, "name"));
    }
    table_end(&table, out);
}

static void print_functions(json_t *list, size_t count, double duration_ms, FILE *out)
{
    struct table table =
        table_begin("Functions, in % of a core", "rrfl", "self|total|function|library");

    for (size_t i = 0; i < count; i++) {
        json_t *function = json_array_get(list, i);
        table_share(&table, report_number(function, "self_ms"), duration_ms);
        table_share(&table, report_number(function, "total_ms"), duration_ms);
        table_cell(&table, "%s", report_text(function, "name"));
        table_cell(&table, "%s", report_text(function, "library"));
    }
    table_end(&table, out);
}

static void print_waits(json_t *list, size_t count, double duration_ms, FILE *out)
{
    struct table table =
        table_begin("Waits, in % of a thread", "rll", "time|kind|for what, and where");

    for (size_t i = 0; i < count; i++) {
        json_t *wait = json_array_get(list, i);
        const char *what = report_text(wait, "what");
        table_share(&table, report_number(wait, "total_ms"), duration_ms);
        table_cell(&table, "%s", report_text(wait, "kind"));
        table_cell(&table, "%s%s%s", what, *what ? " in " : "", report_text(wait, "where"));
    }
    table_end(&table, out);
}

void top_screen_print(json_t *report, size_t lines, FILE *out)
{
    json_t *lists[TABLE_COUNT] = {
        [THREADS] = json_object_get(report, "threads"),
        [FUNCTIONS] = json_object_get(json_object_get(report, "functions"), "by_self"),
        [WAITS] = json_object_get(report, "waits"),
    };
    double duration_ms = report_number(report, "duration_ms");
    size_t counts[TABLE_COUNT] = {0};

    /* Each table takes a row by turns, so what one cannot use goes to the others. */
    for (size_t turn = 0, turns = TABLE_COUNT * lines; turn < turns; turn++) {
        size_t table = turn % TABLE_COUNT, cost = counts[table] ? 1 : 1 + TABLE_HEAD_LINES;
        if (cost > lines || counts[table] == json_array_size(lists[table]))
            continue;
        counts[table]++;
        lines -= cost;
    }
    print_threads(lists[THREADS], counts[THREADS], duration_ms, out);
    print_functions(lists[FUNCTIONS], counts[FUNCTIONS], duration_ms, out);
    print_waits(lists[WAITS], counts[WAITS], duration_ms, out);
}
