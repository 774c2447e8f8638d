/* What threads were doing during some spans of time. */
#include "daemon/report/activities.h"

#include <strings.h>

#include "daemon/base/sorted.h"
#include "daemon/report/where.h"

enum {
    OVERLAPS_MAX = 8 /* earlier slices that may still reach into a span */
};

void activities_add(struct activities *activities, struct names *names,
                    const struct model_thread *thread, uint64_t from_ns, uint64_t to_ns)
{
    const struct model_slices *slices = &thread->slices;
    size_t first = sorted_rank(slices, from_ns);

    for (size_t i = first - MIN(first, OVERLAPS_MAX);
         i < slices->count && slices->items[i].start_ns < to_ns; i++) {
        const struct model_slice *slice = &slices->items[i];
        uint64_t ns = model_overlap_ns(slice->start_ns, slice->duration_ns, from_ns, to_ns);
        if (!ns)
            continue;
        uint32_t subject =
            tally_number(&activities->subjects, (uint64_t)thread->tid << 32 | slice->cause);
        activities->subjects.items[subject].sum = thread->name;
        tally_add(&activities->times,
                  tally_key(names_path_of(names, slice->stack), slice->state, subject), ns);
    }
}

json_t *activities_take(struct activities *activities, const struct names *names, size_t top)
{
    const struct model *model = names->model;
    json_t *list = json_array();

    tally_rank(&activities->times, top);
    vec_each (entry, &activities->times) {
        struct tally_entry subject = activities->subjects.items[tally_tag(entry)];
        const struct model_cause *cause = &model->causes.items[(uint32_t)subject.key];
        json_array_append_new(
            list, json_pack("{sI ss ss ss? ss sf so so}", "tid", (json_int_t)(subject.key >> 32),
                            "name", model_text(model, (uint32_t)subject.sum), "state",
                            model_state_name(tally_state(entry)), "kind",
                            cause->kind ? wait_kind_name(cause->kind) : NULL, "what",
                            model_text(model, cause->what), "ms", model_ms(entry->sum), "stack",
                            report_stack_new(names, tally_stack(entry)), "where",
                            report_where_new(names, tally_stack(entry))));
    }
    tally_free(&activities->times);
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
