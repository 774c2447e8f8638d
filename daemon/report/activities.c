/* What threads were doing during some spans of time. */
#include "daemon/report/activities.h"

#include <strings.h>

#include "daemon/base/clock.h"
#include "daemon/base/sorted.h"
#include "daemon/report/where.h"

#define SAMPLE_MAX_NS (20 * CLOCK_MS) /* a longer slice is a gap, or many samples */

enum {
    OVERLAPS_MAX = 8, /* earlier slices that may still reach into a span */
    SAMPLES_LEAST = 10,
};

static uint32_t library_of(const struct names *names, uint32_t path)
{
    return names->functions.items[names_path(names, path).function].library;
}

static bool ends_in_script(const struct names *names, uint32_t path)
{
    return path && names_is_script(names, names_path(names, path).function);
}

/* The interpreter's own routines would split one script function into dozens of activities. */
static uint32_t without_interpreter(const struct names *names, uint32_t path)
{
    uint32_t script = path;

    while (script && !ends_in_script(names, script) &&
           library_of(names, script) == library_of(names, path))
        script = names_path(names, script).parent;
    uint32_t caller = script;
    while (ends_in_script(names, caller))
        caller = names_path(names, caller).parent;
    bool is_interpreter =
        caller && caller != script && library_of(names, caller) == library_of(names, path);
    return is_interpreter ? script : path;
}

static bool is_sample(const struct model_slice *slice)
{
    return (slice->state == WIRE_STATE_USER || slice->state == WIRE_STATE_KERNEL) &&
           slice->duration_ns <= SAMPLE_MAX_NS;
}

void activities_add(struct activities *activities, struct names *names,
                    const struct model_thread *thread, uint64_t from_ns, uint64_t to_ns)
{
    const struct model_slices *slices = &thread->slices;
    size_t first = sorted_rank(slices, from_ns);

    activities->examined_ns += to_ns - from_ns;
    for (size_t i = first - MIN(first, OVERLAPS_MAX);
         i < slices->count && slices->items[i].start_ns < to_ns; i++) {
        const struct model_slice *slice = &slices->items[i];
        uint64_t ns = model_overlap_ns(slice->start_ns, slice->duration_ns, from_ns, to_ns);
        if (!ns)
            continue;
        uint32_t subject =
            tally_number(&activities->subjects, (uint64_t)thread->tid << 32 | slice->cause);
        activities->subjects.items[subject].sum = thread->name;
        uint32_t path = names_path_of(names, slice->stack);
        if (slice->state == WIRE_STATE_USER)
            path = without_interpreter(names, path);
        uint64_t key = tally_key(path, slice->state, subject);
        tally_add(&activities->by_overlap, key, ns);
        if (!is_sample(slice)) {
            tally_add(&activities->by_moment, key, ns);
        } else if (slice->start_ns + slice->duration_ns <= to_ns) {
            tally_add(&activities->by_moment, key, slice->duration_ns);
            activities->samples++;
        }
    }
}

json_t *activities_take(struct activities *activities, const struct names *names, size_t top)
{
    const struct model *model = names->model;
    struct tally *times =
        activities->samples < SAMPLES_LEAST ? &activities->by_overlap : &activities->by_moment;
    json_t *list = json_array();
    uint64_t all_ns = 0;

    vec_each (entry, times)
        all_ns += entry->sum;
    double scale =
        all_ns > activities->examined_ns ? (double)activities->examined_ns / (double)all_ns : 1;
    tally_rank(times, top);
    vec_each (entry, times) {
        struct tally_entry subject = activities->subjects.items[tally_tag(entry)];
        const struct model_cause *cause = &model->causes.items[(uint32_t)subject.key];
        json_array_append_new(
            list, json_pack("{sI ss ss ss? ss sf so so}", "tid", (json_int_t)(subject.key >> 32),
                            "name", model_text(model, (uint32_t)subject.sum), "state",
                            model_state_name(tally_state(entry)), "kind",
                            cause->kind ? wait_kind_name(cause->kind) : NULL, "what",
                            model_text(model, cause->what), "ms",
                            model_ms((uint64_t)(scale * (double)entry->sum)), "stack",
                            report_stack_new(names, tally_stack(entry)), "where",
                            report_where_new(names, tally_stack(entry))));
    }
    tally_free(&activities->by_overlap);
    tally_free(&activities->by_moment);
    tally_free(&activities->subjects);
    return list;
}

char *activity_words_new(json_t *activity)
{
    const char *state = report_text(activity, "state"), *kind = report_text(activity, "kind");
    const char *where = report_text(activity, "where");

    return *kind && strcasecmp(kind, state) != 0
               ? memory_printf("%s (%s) in %s", state, kind, where)
               : memory_printf("%s in %s", state, where);
}
