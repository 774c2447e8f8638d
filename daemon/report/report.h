/* Answers that need no viewer. docs/formats.md describes the JSON. */
#ifndef PROFD_REPORT_REPORT_H
#define PROFD_REPORT_REPORT_H

#include <stdio.h>

#include "daemon/model/model.h"
#include "daemon/symbolize/symbolize.h"

enum {
    REPORT_TOP_DEFAULT = 15,
    REPORT_STRIP_COLUMNS_MAX = 2000,
};

/*
 * Times are in milliseconds from the recording's start. `states` is always
 * {user, kernel, preempted, lock, idle}, a `stack` is an array of names, leaf first, and
 * `where` is that stack as one line, without the C library's insides.
 *
 * {id, name, live, from_ms, to_ms, duration_ms, thinned (a sentence, or null), states,
 *  processes: [{pid, name, command, ending (a sentence, or null)}],
 *  threads: [{pid, tid, name, process, wall_ms, states}],              most CPU first, all of them
 *  functions: {cpu_ms, by_self: [F], by_total: [F]},    F = {name, library, self_ms, total_ms}
 *  sleeps: [{state, total_ms, threads, stack, where}],
 *  locks: [{name, address, pid, waits, total_ms, longest_ms, longest_at_ms, examined_ms,
 *           waiter_stack, waiter_where, holders: [{tid, name, ms}],
 *           holder_was: [{state, ms, stack, where}]}],
 *  zones: [{name, category, count, open, total_ms, mean_ms, longest_ms, longest_at_ms}],
 *  triggers: [{at_ms, reason}], notes: [{at_ms, duration_ms, text}],
 *  quality: {engine, rate_asked_hz, rate_reached_hz, samples, samples_lost, records_lost,
 *            stacks_cut, sampled_cpu_ms, accounted_cpu_ms, true_cpu_ms, own_cpu_ms, switches,
 *            zones_lost, unmatched_ends, gap_ms},
 *  warnings: [sentence]}
 *
 * Each ranking has at most `top` entries.
 */
json_t *report_json_new(const struct model *model, struct symbolizer *symbolizer, size_t top);

/* That JSON as text within 100 columns, safe for a terminal. */
void report_print(json_t *report, size_t top, FILE *out);

/*
 * Each thread's states over time, for the `max_threads` with the most CPU:
 *
 * {from_ms, to_ms, columns, states: ["User", ...], thread_count,
 *  threads: [{pid, tid, name, process, strip}]}
 *
 * A strip is text with five digits for each column: how much of the column the thread spent in each
 * of the five states, in ninths. They sum to 9 at most, and to 0 where the thread did not exist.
 */
json_t *report_strips_new(const struct model *model, size_t columns, size_t max_threads);

#endif
