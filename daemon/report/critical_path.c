/* The chain of threads and processes that set the length of a window, and what each link did. */
#include "daemon/model/critical_path.h"

#include "daemon/report/activities.h"
#include "daemon/report/table.h"

enum {
    DETAILS_MAX = 3
};

/* All that one thread adds to one leg of the path. */
struct link {
    struct model_task task;
    uint64_t from_ns, ns;
    struct activities activities;
};

struct links {
    struct link *items;
    size_t count, capacity;
    uint64_t other_ns; /* of those that there was no room for */
};

/* In order of time. A parent that only passes from one child to the next has a link each time. */
static struct links links_new(const struct report_input *input)
{
    struct critical_path path = critical_path_new(input->model, input->tasks);
    struct tally times = {0};
    struct map kept = {0};
    struct links links = {0};

    vec_each (span, &path)
        tally_add(&times, (uint64_t)span->leg << 32 | span->task.thread->tid,
                  span->to_ns - span->from_ns);
    tally_rank(&times, MODEL_ROWS_MAX);
    vec_each (entry, &times)
        map_put(&kept, entry->key, UINT64_MAX);
    for (size_t i = path.count; i--;) {
        const struct critical_span *span = &path.items[i];
        uint64_t key = (uint64_t)span->leg << 32 | span->task.thread->tid,
                 place = map_get(&kept, key);
        if (!place) {
            links.other_ns += span->to_ns - span->from_ns;
            continue;
        }
        if (place > links.count) {
            vec_push(&links, (struct link){.task = span->task, .from_ns = span->from_ns});
            map_put(&kept, key, place = links.count);
        }
        links.items[place - 1].ns += span->to_ns - span->from_ns;
        activities_add(&links.items[place - 1].activities, input->names, span->task.thread,
                       span->from_ns, span->to_ns);
    }
    tally_free(&times);
    map_free(&kept);
    vec_free(&path);
    return links;
}

static void add(json_t *report, const struct report_input *input)
{
    const struct model *model = input->model;
    struct links links = links_new(input);
    json_t *list = json_array();

    vec_each (link, &links) {
        /* Stacks for thousands of trifles would be most of the report. */
        size_t details = link->ns >= (model->to_ns - model->from_ns) / 1000 ? DETAILS_MAX : 0;
        json_array_append_new(
            list, json_pack("{sI sI ss ss sf sf so}", "pid", (json_int_t)link->task.process->pid,
                            "tid", (json_int_t)link->task.thread->tid, "name",
                            model_text(model, link->task.thread->name), "command",
                            model_text(model, link->task.process->command), "at_ms",
                            model_ms(link->from_ns), "ms", model_ms(link->ns), "did",
                            activities_take(&link->activities, input->names, details)));
    }
    if (links.other_ns)
        json_array_append_new(list, json_pack("{si si ss ss sf sf s[]}", "pid", 0, "tid", 0, "name",
                                              STORE_LABEL_OTHER, "command", "", "at_ms",
                                              model_ms(model->to_ns), "ms",
                                              model_ms(links.other_ns), "did"));
    json_object_set_new(report, "critical_path", list);
    vec_free(&links);
}

static void add_row(struct table *table, json_t *link, double all_ms)
{
    const char *command = report_text(link, "command");
    bool is_main = report_number(link, "tid") == report_number(link, "pid");
    json_t *activity = json_array_get(json_object_get(link, "did"), 0);

    table_moment(table, report_number(link, "at_ms"));
    table_time(table, report_number(link, "ms"));
    table_share(table, report_number(link, "ms"), all_ms);
    table_cell(table, "%.0f", report_number(link, "tid"));
    table_cell(table, "%s", is_main && *command ? command : report_text(link, "name"));
    char *words = activity ? activity_words_new(activity) : NULL;
    table_cell(table, "%s", words ?: "");
    free(words);
}

static void print(json_t *report, size_t top, FILE *out)
{
    struct table table =
        table_begin("Critical path", "rrrrll", "from|time|%|tid|command or thread|mostly");
    json_t *links = json_object_get(report, "critical_path"), *link;
    struct tally longest = {0};
    double all_ms = 0, rest_ms = 0;
    size_t rest = 0, i;

    json_array_foreach (links, i, link) {
        all_ms += report_number(link, "ms");
        tally_add(&longest, i, (uint64_t)(report_number(link, "ms") * 1e6));
    }
    tally_rank(&longest, top);
    uint64_t least_ns =
        longest.count ? MAX(vec_last(&longest)->sum, (uint64_t)(all_ms * 1e6) / 200) : 0;
    json_array_foreach (links, i, link) {
        if ((uint64_t)(report_number(link, "ms") * 1e6) < least_ns) {
            rest_ms += report_number(link, "ms");
            rest++;
        } else if (longest.count && json_array_size(links) > 1) {
            add_row(&table, link, all_ms);
        }
    }
    if (rest) {
        table_cell(&table, "%s", "");
        table_time(&table, rest_ms);
        table_share(&table, rest_ms, all_ms);
        table_cell(&table, "%s", "");
        table_cell(&table, "%zu shorter link%s", rest, rest == 1 ? "" : "s");
        table_cell(&table, "%s", "");
    }
    table_end(&table, out);
    tally_free(&longest);
}

const struct report_section report_critical_path = {.add = add, .print = print};
