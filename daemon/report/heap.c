/* A report's heap: live, at the peak and allocated, in all and by site. */
#include "daemon/report/heap_sites.h"
#include "daemon/report/section.h"
#include "daemon/report/table.h"

static const struct answer {
    const char *stem, *error, *title;
} answers[HEAP_ANSWERS] = {
    [HEAP_LIVE] = {"live", "live_error", "Heap, still live at the end"},
    [HEAP_PEAK] = {"peak", "peak_error", "Heap, live at the peak"},
    [HEAP_ALLOCATED] = {"allocated", "allocated_error", "Heap, allocated"},
};

struct site {
    uint32_t stack; /* one of those that it stands for */
    struct heap_estimate answers[HEAP_ANSWERS];
    bool is_shown;
};

struct sites {
    struct site *items;
    size_t count, capacity;
};

static void add_answers(struct heap_estimate *sums, const struct heap_estimate *parts)
{
    for (int i = 0; i < HEAP_ANSWERS; i++)
        heap_estimate_add(&sums[i], parts[i]);
}

static json_t *with_answers(json_t *object, const struct heap_estimate *estimates)
{
    for (int i = 0; i < HEAP_ANSWERS; i++) {
        char blocks[32];
        snprintf(blocks, sizeof blocks, "%s_blocks", answers[i].stem);
        json_object_update_new(
            object, json_pack("{sI sI sI}", report_key(answers[i].stem, &metric_bytes).text,
                              (json_int_t)estimates[i].bytes,
                              report_key(answers[i].error, &metric_bytes).text,
                              (json_int_t)llround(heap_estimate_error(estimates[i])), blocks,
                              (json_int_t)llround(estimates[i].blocks)));
    }
    return object;
}

static struct sites sites_new(const struct report_input *input)
{
    struct sites sites = {0};
    struct tally keys = {0};

    vec_each (process, &input->model->processes) {
        vec_each (thread, &process->threads) {
            vec_each (each, &thread->heap) {
                uint32_t number = tally_number(&keys, heap_site_key(input->names, each->stack));
                if (number == sites.count)
                    vec_push(&sites, (struct site){.stack = each->stack});
                add_answers(sites.items[number].answers, each->answers);
            }
        }
    }
    tally_free(&keys);
    return sites;
}

/* The largest by each answer, in that order. */
static json_t *list_new(const struct report_input *input)
{
    struct sites sites = sites_new(input);
    json_t *list = json_array();

    for (int i = 0; i < HEAP_ANSWERS; i++) {
        struct tally ranking = {0};
        vec_each (site, &sites)
            if (site->answers[i].bytes)
                vec_push(&ranking, (struct tally_entry){(uint64_t)(site - sites.items),
                                                        site->answers[i].bytes});
        tally_rank(&ranking, MIN(input->top, MODEL_ROWS_MAX));
        vec_each (entry, &ranking) {
            struct site *site = &sites.items[entry->key];
            if (!site->is_shown)
                json_array_append_new(
                    list,
                    with_answers(heap_site_json_new(input->names, site->stack), site->answers));
            site->is_shown = true;
        }
        tally_free(&ranking);
    }
    vec_free(&sites);
    return list;
}

static json_t *process_new(const struct model *model, const struct model_process *process,
                           struct heap_estimate *totals)
{
    struct heap_estimate own[HEAP_ANSWERS] = {0};

    vec_each (thread, &process->threads)
        vec_each (site, &thread->heap)
            add_answers(own, site->answers);
    add_answers(totals, own);
    return with_answers(
        json_pack("{sI ss sf so?}", "pid", (json_int_t)process->pid, "name",
                  model_text(model, process->name), "peak_at_ms", model_ms(process->heap.peak_ns),
                  "since_ms",
                  process->heap.late_ns ? json_real(model_ms(process->heap.late_ns)) : NULL),
        own);
}

static void add(json_t *report, const struct report_input *input)
{
    struct heap_estimate totals[HEAP_ANSWERS] = {0};
    struct model_heap all = {0};
    json_t *processes = json_array();

    vec_each (process, &input->model->processes) {
        if (!process->heap.interval)
            continue;
        json_t *entry = process_new(input->model, process, totals);
        if (json_array_size(processes) < MODEL_ROWS_MAX)
            json_array_append(processes, entry);
        json_decref(entry);
        all.interval = MAX(all.interval, process->heap.interval);
        all.samples += process->heap.samples;
        all.samples_lost += process->heap.samples_lost;
        all.frees_lost += process->heap.frees_lost + process->heap.frees_unseen;
    }
    json_t *heap = all.interval ? with_answers(json_object(), totals) : json_null();
    if (all.interval)
        json_object_update_new(
            heap, json_pack("{sI sI sI sI sO so}", "interval_bytes", (json_int_t)all.interval,
                            "samples", (json_int_t)all.samples, "samples_lost",
                            (json_int_t)all.samples_lost, "frees_lost", (json_int_t)all.frees_lost,
                            "processes", processes, "sites", list_new(input)));
    json_decref(processes);
    json_object_set_new(report, "heap", heap);
}

static double bytes_of(json_t *object, const char *stem)
{
    return report_number(object, report_key(stem, &metric_bytes).text);
}

static void put_estimate(struct table *table, json_t *object, const struct answer *answer)
{
    double error = bytes_of(object, answer->error);

    table_cell(table, "%s", table_amount_text(&metric_bytes, bytes_of(object, answer->stem)).text);
    table_cell(table, "%s", error > 0 ? table_amount_text(&metric_bytes, error).text : "0");
}

static struct tally ranked_new(json_t *list, const char *stem, size_t top)
{
    struct tally ranking = {0};

    for (size_t i = 0; i < json_array_size(list); i++)
        vec_push(&ranking,
                 (struct tally_entry){i, (uint64_t)bytes_of(json_array_get(list, i), stem)});
    tally_rank(&ranking, top);
    return ranking;
}

static void print_processes(json_t *heap, size_t top, FILE *out)
{
    double interval = bytes_of(heap, "interval");
    char *title = interval > 1 ? memory_printf("Heap, from one sample in %s, with standard errors",
                                               table_amount_text(&metric_bytes, interval).text)
                               : memory_printf("Heap, from every allocation");
    struct table table =
        table_begin(title, "rrrrrrrl", "live|error|peak|error|allocated|error|peak at|process");
    json_t *list = json_object_get(heap, "processes");
    struct tally ranking = ranked_new(list, "peak", top);

    vec_each (entry, &ranking) {
        json_t *process = json_array_get(list, entry->key);
        for (int i = 0; i < HEAP_ANSWERS; i++)
            put_estimate(&table, process, &answers[i]);
        table_moment(&table, report_number(process, "peak_at_ms"));
        table_cell(&table, "%s (%.0f)", report_text(process, "name"),
                   report_number(process, "pid"));
    }
    table_end(&table, out);
    tally_free(&ranking);
    free(title);
}

static void print_sites(json_t *heap, const struct answer *answer, size_t top, FILE *out)
{
    struct table table =
        table_begin(answer->title, "rrrrpl", "bytes|error|%|blocks|line|call < caller");
    json_t *list = json_object_get(heap, "sites");
    struct tally ranking = ranked_new(list, answer->stem, top);
    char *blocks = memory_printf("%s_blocks", answer->stem);

    vec_each (entry, &ranking) {
        json_t *site = json_array_get(list, entry->key);
        if (!entry->sum)
            break;
        char *line = heap_site_line_new(site);
        put_estimate(&table, site, answer);
        table_share(&table, (double)entry->sum, bytes_of(heap, answer->stem));
        table_cell(&table, "%.0f", report_number(site, blocks));
        table_cell(&table, "%s", line);
        table_cell(&table, "%s", report_text(site, "where"));
        free(line);
    }
    table_end(&table, out);
    tally_free(&ranking);
    free(blocks);
}

static void print(json_t *report, size_t top, FILE *out)
{
    json_t *heap = json_object_get(report, "heap");

    print_processes(heap, top, out);
    for (int i = 0; i < HEAP_ANSWERS; i++)
        print_sites(heap, &answers[i], top, out);
}

static const char *name_of(json_t *site)
{
    return report_text(site, "where");
}

static void list_rankings(struct report_rankings *rankings)
{
    for (int i = 0; i < HEAP_ANSWERS; i++) {
        struct report_ranking ranking = {.heading = "allocation",
                                         .metric = &metrics[METRIC_HEAP + i],
                                         .owner = "heap",
                                         .list = "sites",
                                         .amount = answers[i].stem,
                                         .error = answers[i].error,
                                         .gates = true,
                                         .name_of = name_of};
        snprintf(ranking.key, sizeof ranking.key, "heap_%s", answers[i].stem);
        snprintf(ranking.title, sizeof ranking.title, "%s", answers[i].title);
        vec_push(rankings, ranking);
    }
}

const struct report_section report_heap = {add, print, list_rankings};
