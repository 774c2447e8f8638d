/* Chooses what the viewer's first screen shows. */
#include "daemon/export/view_choice.h"

#include "daemon/base/text.h"

enum {
    FEW_PROCESSES = 4,
    THREADS_VISIBLE = 32,
    THREADS_VISIBLE_OF_BUILD = 256,
    COMMAND_SHOWN_BYTES = 48,
    STUCK_RATIO = 20, /* of its time asleep to its CPU time */
    /* By itself the viewer shows this many threads, with this share of the busiest one's work. */
    VIEWER_THREADS = 15,
    VIEWER_PERCENT = 5,
};

static uint64_t work_of(const struct model_thread *thread)
{
    uint64_t ns = 0;

    for (size_t state = 0; state < WIRE_STATE_COUNT; state++)
        ns += state == WIRE_STATE_IDLE ? 0 : thread->state_ns[state];
    return ns;
}

/* One that sleeps with a lock is the cause of the others' waits, and looks idle. */
static void show_holders(struct view *view)
{
    struct map holders = {0};

    vec_each (shown, &view->threads)
        vec_each (marker, &shown->thread->markers)
            if (model_marker_is_wait(marker) && holders.count < THREADS_VISIBLE)
                map_put(&holders, marker->values[STORE_LOCK_HOLDER], 1);
    vec_each (cause, &view->model->causes)
        if (wait_kind_is_lock(cause->kind) && cause->peer_pid && holders.count < THREADS_VISIBLE)
            map_put(&holders, cause->peer_tid ?: cause->peer_pid, 1);
    vec_each (shown, &view->threads)
        shown->visible |= shown->holder = map_get(&holders, shown->thread->tid) != 0;
    map_free(&holders);
}

void view_choose_threads(struct view *view)
{
    struct tally ranks = {0};
    uint64_t all_ns = 0;

    for (size_t i = 0; i < view->threads.count; i++)
        all_ns += tally_add(&ranks, i, work_of(view->threads.items[i].thread))->sum;
    tally_rank(&ranks, SIZE_MAX);

    /* Where the work is spread over many processes, the first thread has the chart of them all. */
    uint64_t most_ns = ranks.items[0].sum;
    bool is_build = view->model->processes.count > FEW_PROCESSES && most_ns < all_ns / 2;
    for (size_t rank = 0; rank < ranks.count; rank++) {
        struct view_thread *shown = &view->threads.items[ranks.items[rank].key];
        shown->visible = rank < (is_build ? THREADS_VISIBLE_OF_BUILD : THREADS_VISIBLE) ||
                         shown == view->threads.items;
        shown->selected = is_build ? shown == view->threads.items : rank == 0;
        /* With a margin, as the viewer counts samples and not time. */
        shown->quiet = rank >= VIEWER_THREADS / 2 ||
                       ranks.items[rank].sum < most_ns / 100 * 2 * VIEWER_PERCENT;
    }
    show_holders(view);
    tally_free(&ranks);
}

bool view_needs_all_threads(const struct view *view)
{
    bool hides = false, is_worth = false;

    vec_each (shown, &view->threads) {
        const uint64_t *state_ns = shown->thread->state_ns;
        bool is_stuck = state_ns[WIRE_STATE_LOCK] + state_ns[WIRE_STATE_IDLE] >
                        STUCK_RATIO * (state_ns[WIRE_STATE_USER] + state_ns[WIRE_STATE_KERNEL]);
        hides |= shown->quiet && shown != view->threads.items;
        is_worth |= shown->quiet && shown->holder;
        is_worth |= shown->selected && (is_stuck || shown == view->threads.items);
    }
    return hides && is_worth && view->threads.count <= VIEWER_THREADS;
}

bool view_shows_usage(const struct model *model, const struct model_process *process)
{
    return model->processes.count <= FEW_PROCESSES ||
           process->end_ns - process->start_ns > (model->to_ns - model->from_ns) / 2;
}

/* Without the program's folder, and after the recording's name if that says more. */
static char *command_new(const struct model *model)
{
    const char *command = "", *name = model->meta.name;

    vec_each (process, &model->processes)
        if (process->pid == model->meta.pid && !*command)
            command = model_text(model, process->command);
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    command = slash ? slash + 1 : command;
    if (!*command)
        return memory_printf("%s", name);

    size_t shown = text_length_within(command, COMMAND_SHOWN_BYTES);
    bool is_named = strncmp(command, name, strlen(name)) != 0;
    return memory_printf("%s%s%.*s%s", is_named ? name : "", is_named ? ": " : "", (int)shown,
                         command, command[shown] ? "…" : "");
}

static bool has_deadlock(const struct view *view)
{
    vec_each (shown, &view->threads)
        vec_each (marker, &shown->thread->markers)
            if (marker->type == STORE_DEADLOCK)
                return true;
    return false;
}

json_t *view_title_new(const struct view *view)
{
    const struct quality *quality = &view->model->quality;
    json_t *warnings = quality_warnings_new(quality), *title;
    char *command = command_new(view->model);

    if (view->export->thinned)
        json_array_append_new(warnings, json_string(view->export->thinned));
    if (has_deadlock(view))
        json_array_insert_new(warnings, 0, json_string("a deadlock; see the Deadlock markers"));
    size_t count = json_array_size(warnings);
    const char *first = json_string_value(json_array_get(warnings, 0));
    if (count > 1)
        title = json_sprintf("%s · ⚠ %zu warnings, first: %s", command, count, first);
    else if (count)
        title = json_sprintf("%s · ⚠ %s", command, first);
    else
        title = json_sprintf("%s · %s engine, explains %.0f%% of CPU and %.0f%% of waits", command,
                             quality->engines[0] ? store_engine_name(quality->engines[0]) : "no",
                             explained_percent(&quality->cpu), explained_percent(&quality->wait));
    json_decref(warnings);
    free(command);
    return title;
}
