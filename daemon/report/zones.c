/* Ranks a report's zones by name. */
#include "daemon/base/sorted.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

/* By the name of each zone that is listed, over those that the model has kept as markers. */
struct states {
    struct tally examined, preempted, asleep;
    struct tally speed_sums; /* of the machine's speed, times microseconds */
};

/* How long a thread had been in each of those states when a slice began. */
struct running_sum {
    uint64_t start_ns, preempted_ns, asleep_ns;
};

static struct running_sum sum_after(struct running_sum sum, const struct model_slice *slice,
                                    uint64_t time_ns)
{
    uint64_t ns = MIN(slice->duration_ns, time_ns - slice->start_ns);

    sum.preempted_ns += slice->state == WIRE_STATE_PREEMPTED ? ns : 0;
    sum.asleep_ns += model_state_is_asleep(slice->state) ? ns : 0;
    return sum;
}

static void add_states(struct states *states, const struct model *model,
                       const struct model_thread *thread)
{
    VEC(struct running_sum) sums = {0};
    struct running_sum sum = {0};

    vec_each (slice, &thread->slices) {
        sum.start_ns = slice->start_ns;
        vec_push(&sums, sum);
        sum = sum_after(sum, slice, UINT64_MAX);
    }
    vec_each (zone, &thread->markers) {
        struct running_sum at[2] = {0};
        if (zone->type != STORE_ZONE ||
            !map_get(&states->examined.places, zone->texts[STORE_ZONE_NAME]))
            continue;
        for (size_t end = 0; end < COUNT_OF(at); end++) {
            uint64_t time_ns = zone->start_ns + end * zone->duration_ns;
            size_t rank = sorted_rank(&sums, time_ns);
            if (rank)
                at[end] = sum_after(sums.items[rank - 1], &thread->slices.items[rank - 1], time_ns);
        }
        uint32_t name = zone->texts[STORE_ZONE_NAME];
        tally_add(&states->examined, name, zone->duration_ns);
        tally_add(&states->speed_sums, name,
                  (uint64_t)((double)zone->duration_ns / 1000 *
                             speeds_during(&model->speeds, zone->start_ns, zone->duration_ns)));
        tally_add(&states->preempted, name,
                  MIN(at[1].preempted_ns - at[0].preempted_ns, zone->duration_ns));
        tally_add(&states->asleep, name, MIN(at[1].asleep_ns - at[0].asleep_ns, zone->duration_ns));
    }
    vec_free(&sums);
}

static double part_ms(struct states *states, struct tally *part, const struct model_total *zone)
{
    double examined_ns = (double)MAX(tally_add(&states->examined, zone->name, 0)->sum, 1);
    return model_ms((uint64_t)((double)zone->total_ns *
                               ((double)tally_add(part, zone->name, 0)->sum / examined_ns)));
}

static double speed_in(struct states *states, const struct model_total *zone)
{
    return 1000 * (double)tally_add(&states->speed_sums, zone->name, 0)->sum /
           (double)MAX(tally_add(&states->examined, zone->name, 0)->sum, 1);
}

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    struct states states = {0};
    json_t *list = json_array();

    for (size_t i = 0; i < MIN(model->zones.count, input->top); i++)
        tally_add(&states.examined, model->zones.items[i].name, 0);
    /* A focus leaves a thread only some of its slices, and all its zones. */
    vec_each (process, *model->filter.focus ? model_all_processes(model) : &model->processes)
        vec_each (thread, &process->threads)
            if (model->zones.count)
                add_states(&states, model, thread);
    for (size_t i = 0; i < MIN(model->zones.count, input->top); i++) {
        const struct model_total *zone = &model->zones.items[i];
        json_array_append_new(
            list,
            json_pack("{ss ss sI sI sf sf sf sf sf sf so}", "name", model_text(model, zone->name),
                      "category", model_text(model, zone->category), "count",
                      (json_int_t)zone->count, "open", (json_int_t)zone->open_count, "total_ms",
                      model_ms(zone->total_ns), "mean_ms", model_ms(zone->total_ns / zone->count),
                      "longest_ms", model_ms(zone->longest_ns), "longest_at_ms",
                      model_ms(zone->longest_start_ns), "preempted_ms",
                      part_ms(&states, &states.preempted, zone), "asleep_ms",
                      part_ms(&states, &states.asleep, zone), "speed",
                      report_speed_new(speed_in(&states, zone))));
    }
    json_object_set_new(report, "zones", list);
    tally_free(&states.examined);
    tally_free(&states.preempted);
    tally_free(&states.asleep);
    tally_free(&states.speed_sums);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table = table_begin("Zones", "rrrrrl", "total|count|mean|longest|at|zone");
    json_t *zone;
    size_t i;

    (void)top;
    json_array_foreach (json_object_get(report, "zones"), i, zone) {
        table_time(&table, report_number(zone, "total_ms"));
        table_cell(&table, "%.0f", report_number(zone, "count"));
        table_time(&table, report_number(zone, "mean_ms"));
        table_time(&table, report_number(zone, "longest_ms"));
        table_moment(&table, report_number(zone, "longest_at_ms"));
        if (report_number(zone, "open") > 0)
            table_cell(&table, "%s (%.0f open)", report_text(zone, "name"),
                       report_number(zone, "open"));
        else
            table_cell(&table, "%s", report_text(zone, "name"));
    }
    table_end(&table, out);
}

static void list_rankings(struct report_rankings *rankings)
{
    vec_push(rankings, (struct report_ranking){.key = "zones",
                                               .title = "Zones",
                                               .heading = "zone",
                                               .list = "zones",
                                               .amount = "total",
                                               .speed = "speed",
                                               .gates = true});
}

const struct report_section report_zones = {add, print, list_rankings};
