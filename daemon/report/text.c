/* Prints a report's JSON for a terminal. */
#include <string.h>
#include <sys/param.h>

#include "daemon/report/section.h"
#include "daemon/report/table.h"

enum {
    LOCKS_EXPLAINED = 5
};

#define TIME(object, key) table_time_text(report_number(object, key)).text

static void print_heading(json_t *report, FILE *out)
{
    json_t *processes = json_object_get(report, "processes"), *process;
    size_t count = json_array_size(processes), i, shown = 0;
    size_t threads = json_array_size(json_object_get(report, "threads"));

    table_paragraph(out, 0, "%s (%s%s): %s from %.3f s on, %zu thread%s in %zu process%s",
                    report_text(report, "name"), report_text(report, "id"),
                    json_is_true(json_object_get(report, "live")) ? ", live" : "",
                    TIME(report, "duration_ms"), report_number(report, "from_ms") / 1000, threads,
                    threads == 1 ? "" : "s", count, count == 1 ? "" : "es");
    json_array_foreach (processes, i, process) {
        const char *ending = report_text(process, "ending");
        bool unusual = *ending && !strstr(ending, "exited") && !strstr(ending, "ended");
        if (*ending && (i == 0 || unusual) && shown++ < REPORT_TOP_DEFAULT)
            table_paragraph(out, 2, "%s (%.0f) %s", report_text(process, "name"),
                            report_number(process, "pid"), ending);
    }
}

static void add_states(struct table *table, json_t *states)
{
    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        table_time(table, report_number(states, report_state_keys[state]));
}

static void print_threads(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Threads, most CPU first", "lrrrrrrr",
                                     "thread|tid|wall|User|Kernel|Preempted|Lock|Idle");
    json_t *threads = json_object_get(report, "threads"), *thread;
    bool several = json_array_size(json_object_get(report, "processes")) > 1;
    size_t count = json_array_size(threads), i;
    double wall_ms = 0;

    json_array_foreach (threads, i, thread) {
        const char *name = report_text(thread, "name"), *process = report_text(thread, "process");
        wall_ms += report_number(thread, "wall_ms");
        if (i >= top)
            continue;
        if (several && strcmp(name, process) != 0)
            table_cell(&table, "%s in %s", name, process);
        else
            table_cell(&table, "%s", name);
        table_cell(&table, "%.0f", report_number(thread, "tid"));
        table_time(&table, report_number(thread, "wall_ms"));
        add_states(&table, json_object_get(thread, "states"));
    }
    if (count > 1) {
        table_cell(&table, "all %zu%s", count, count > top ? " (--top shows more)" : "");
        table_cell(&table, "%s", "");
        table_time(&table, wall_ms);
        add_states(&table, json_object_get(report, "states"));
    }
    table_end(&table, out);
}

static void print_functions(json_t *functions, const char *key, const char *title, FILE *out)
{
    struct table table = table_begin(title, "rrrrll", "self|%|total|%|function|library");
    double cpu_ms = report_number(functions, "cpu_ms");
    json_t *function;
    size_t i;

    json_array_foreach (json_object_get(functions, key), i, function) {
        table_time(&table, report_number(function, "self_ms"));
        table_share(&table, report_number(function, "self_ms"), cpu_ms);
        table_time(&table, report_number(function, "total_ms"));
        table_share(&table, report_number(function, "total_ms"), cpu_ms);
        table_cell(&table, "%s", report_text(function, "name"));
        table_cell(&table, "%s", report_text(function, "library"));
    }
    table_end(&table, out);
}

static void print_sleeps(json_t *report, FILE *out)
{
    struct table table = table_begin("Sleeps", "rlrl", "time|state|threads|call < caller");
    json_t *sleep;
    size_t i;

    json_array_foreach (json_object_get(report, "sleeps"), i, sleep) {
        table_time(&table, report_number(sleep, "total_ms"));
        table_cell(&table, "%s", report_text(sleep, "state"));
        table_cell(&table, "%.0f", report_number(sleep, "threads"));
        table_cell(&table, "%s", report_text(sleep, "where"));
    }
    table_end(&table, out);
}

static void add_longest(struct table *table, json_t *total)
{
    table_time(table, report_number(total, "longest_ms"));
    table_cell(table, "%.3f s", report_number(total, "longest_at_ms") / 1000);
}

static void explain_lock(json_t *lock, FILE *out)
{
    char *title = memory_printf("While threads waited for %s at %s", report_text(lock, "name"),
                                report_text(lock, "address"));
    struct table table = table_begin(title, "lrl", "who|of the wait|what");
    double examined_ms = report_number(lock, "examined_ms");
    json_t *each;
    size_t i;

    if (*report_text(lock, "waiter_where")) {
        table_cell(&table, "waiter");
        table_cell(&table, "%s", "");
        table_cell(&table, "%s", report_text(lock, "waiter_where"));
    }
    json_array_foreach (json_object_get(lock, "holders"), i, each) {
        table_cell(&table, "holder");
        table_share(&table, report_number(each, "ms"), examined_ms);
        table_cell(&table, "%s (%.0f)", report_text(each, "name"), report_number(each, "tid"));
    }
    json_array_foreach (json_object_get(lock, "holder_was"), i, each) {
        table_cell(&table, "holder was");
        table_share(&table, MIN(report_number(each, "ms"), examined_ms), examined_ms);
        table_cell(&table, "%s in %s", report_text(each, "state"), report_text(each, "where"));
    }
    table_end(&table, out);
    free(title);
}

static void print_locks(json_t *report, FILE *out)
{
    struct table table = table_begin("Locks", "rrrrrl", "waited|waits|longest|at|address|lock");
    json_t *locks = json_object_get(report, "locks"), *lock;
    size_t i;

    json_array_foreach (locks, i, lock) {
        table_time(&table, report_number(lock, "total_ms"));
        table_cell(&table, "%.0f", report_number(lock, "waits"));
        add_longest(&table, lock);
        table_cell(&table, "%s", report_text(lock, "address"));
        table_cell(&table, "%s", report_text(lock, "name"));
    }
    table_end(&table, out);
    for (i = 0; i < MIN(json_array_size(locks), LOCKS_EXPLAINED); i++)
        explain_lock(json_array_get(locks, i), out);
}

static void print_zones(json_t *report, FILE *out)
{
    struct table table = table_begin("Zones", "rrrrrl", "total|count|mean|longest|at|zone");
    json_t *zone;
    size_t i;

    json_array_foreach (json_object_get(report, "zones"), i, zone) {
        table_time(&table, report_number(zone, "total_ms"));
        table_cell(&table, "%.0f", report_number(zone, "count"));
        table_time(&table, report_number(zone, "mean_ms"));
        add_longest(&table, zone);
        if (report_number(zone, "open") > 0)
            table_cell(&table, "%s (%.0f open)", report_text(zone, "name"),
                       report_number(zone, "open"));
        else
            table_cell(&table, "%s", report_text(zone, "name"));
    }
    table_end(&table, out);
}

static void print_triggers(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Triggers", "rl", "at|reason");
    json_t *triggers = json_object_get(report, "triggers");

    for (size_t i = 0; i < MIN(json_array_size(triggers), top); i++) {
        table_cell(&table, "%.3f s", report_number(json_array_get(triggers, i), "at_ms") / 1000);
        table_cell(&table, "%s", report_text(json_array_get(triggers, i), "reason"));
    }
    table_end(&table, out);
}

static void print_quality(json_t *report, size_t top, FILE *out)
{
    json_t *quality = json_object_get(report, "quality"), *each;
    size_t i;

    fputs("\nQuality\n", out);
    table_paragraph(out, 2,
                    "%s engine at %.0f of %.0f Hz; %.0f samples, %.0f lost; %.0f stacks cut; %.0f "
                    "zones lost",
                    report_text(quality, "engine"), report_number(quality, "rate_reached_hz"),
                    report_number(quality, "rate_asked_hz"), report_number(quality, "samples"),
                    report_number(quality, "samples_lost"), report_number(quality, "stacks_cut"),
                    report_number(quality, "zones_lost"));
    table_paragraph(out, 2,
                    "CPU: %s sampled, %s accounted for, %s by the threads' clocks; profd used %s",
                    TIME(quality, "sampled_cpu_ms"), TIME(quality, "accounted_cpu_ms"),
                    TIME(quality, "true_cpu_ms"), TIME(quality, "own_cpu_ms"));
    json_array_foreach (json_object_get(report, "notes"), i, each) {
        if (i < top && report_number(each, "duration_ms") > 0)
            table_paragraph(out, 2, "gap of %s at %.3f s: %s", TIME(each, "duration_ms"),
                            report_number(each, "at_ms") / 1000, report_text(each, "text"));
        else if (i < top)
            table_paragraph(out, 2, "note: %s", report_text(each, "text"));
    }
    if (*report_text(report, "thinned"))
        table_paragraph(out, 2, "note: %s", report_text(report, "thinned"));
    json_array_foreach (json_object_get(report, "warnings"), i, each)
        table_paragraph(out, 2, "warning: %s", json_string_value(each));
}

void report_print(json_t *report, size_t top, FILE *out)
{
    json_t *functions = json_object_get(report, "functions");

    print_heading(report, out);
    print_threads(report, top, out);
    print_functions(functions, "by_self", "Functions, by CPU time in themselves", out);
    print_functions(functions, "by_total", "Functions, by CPU time with what they call", out);
    print_sleeps(report, out);
    print_locks(report, out);
    print_zones(report, out);
    print_triggers(report, top, out);
    print_quality(report, top, out);
}
