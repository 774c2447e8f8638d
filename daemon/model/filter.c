/* Narrows a model to some of its threads, or to the stacks through one function. */
#include "daemon/model/filter.h"

#include <errno.h>
#include <fnmatch.h>

#include "daemon/base/bytes.h"
#include "daemon/model/short_name.h"

enum {
    SUGGESTIONS_MAX = 6
};

/* An item is the number, the name itself or a pattern for it. */
static bool is_listed(const char *list, const char *separators, uint32_t number, const char *name)
{
    char copy[MODEL_FILTER_LIST_SIZE], digits[16], *rest = copy;

    if (!*list || strcmp(list, name) == 0)
        return true;
    snprintf(copy, sizeof copy, "%s", list);
    snprintf(digits, sizeof digits, "%u", number);
    for (char *item; (item = strsep(&rest, separators));) {
        item += strspn(item, " ");
        for (char *end = strchr(item, 0); end > item && end[-1] == ' ';)
            *--end = 0;
        if (*item && (!strcmp(item, digits) || !strcmp(item, name) || !fnmatch(item, name, 0)))
            return true;
    }
    return false;
}

/* The closest kind of match that any function has is the one that counts. */
enum match {
    MATCH_NONE,
    MATCH_PATTERN,
    MATCH_UNQUALIFIED,
    MATCH_SHORT,
    MATCH_WHOLE,
};

static enum match match_of(const char *focus, const char *name)
{
    char *brief = short_name_new(name);
    size_t length = strlen(brief), wanted = strlen(focus);
    const char *tail = brief + length - MIN(length, wanted);
    enum match match = MATCH_NONE;

    if (strcmp(focus, name) == 0)
        match = MATCH_WHOLE;
    else if (strcmp(focus, tail) == 0 && (tail == brief || tail[-1] == ':' || tail[-1] == '.'))
        match = tail == brief ? MATCH_SHORT : MATCH_UNQUALIFIED;
    else if (!fnmatch(focus, name, 0) || !fnmatch(focus, brief, 0))
        match = MATCH_PATTERN;
    free(brief);
    return match;
}

bool *filter_focused_new(const struct names *names)
{
    size_t count = names->functions.count;
    uint8_t *matches = memory_new(count), best = MATCH_PATTERN;
    bool *focused = memory_new(count);

    for (size_t i = 0; i < count; i++) {
        matches[i] = match_of(names->model->filter.focus, names_function_name(names, (uint32_t)i));
        best = MAX(best, matches[i]);
    }
    for (size_t i = 0; i < count; i++)
        focused[i] = matches[i] == best;
    free(matches);
    return focused;
}

/* By stack: whether it passes through the focus. */
static bool *focused_stacks_new(const struct names *names)
{
    const struct store_tables *tables = &names->model->tables;
    bool *functions = filter_focused_new(names), *stacks = memory_new(tables->stacks.count);

    for (size_t stack = 1; stack < tables->stacks.count; stack++) {
        const struct names_frame *frame = &names->frames[tables->stacks.items[stack].frame];
        stacks[stack] = stacks[tables->stacks.items[stack].parent];
        for (uint32_t i = 0; i < frame->depth; i++)
            stacks[stack] |= functions[names->calls.items[frame->first_call + i].function];
    }
    free(functions);
    return stacks;
}

/* What has no stack stays. `stacks` is NULL for all. */
static struct model_thread narrowed_thread(const struct model_thread *whole, const bool *stacks)
{
    struct model_thread thread = *whole;

    thread.slices = (struct model_slices){0};
    thread.markers = (struct model_markers){0};
    thread.heap = (struct model_heap_sites){0};
    memset(thread.state_ns, 0, sizeof thread.state_ns);
    vec_each (slice, &whole->slices) {
        if (stacks && !stacks[slice->stack])
            continue;
        vec_push(&thread.slices, *slice);
        thread.state_ns[slice->state] += slice->duration_ns;
    }
    vec_each (marker, &whole->markers)
        if (!stacks || (thread.slices.count && (!marker->stack || stacks[marker->stack])))
            vec_push(&thread.markers, *marker);
    vec_each (site, &whole->heap)
        if (!stacks || stacks[site->stack])
            vec_push(&thread.heap, *site);
    return thread;
}

/* Returns how many threads have the names and pids that were asked for. */
static size_t narrow(struct model *model, const bool *stacks)
{
    const struct model_filter *filter = &model->filter;
    size_t listed = 0;

    model->unfiltered = model->processes;
    model->processes = (struct model_processes){0};
    vec_each (whole, &model->unfiltered) {
        struct model_process process = *whole;
        process.whole = whole;
        memset(&process.threads, 0, sizeof process.threads);
        vec_each (each, &whole->threads) {
            if (!is_listed(filter->pids, ", \t\r\n", whole->pid, "") ||
                !is_listed(filter->threads, ",", each->tid, model_text(model, each->name)))
                continue;
            struct model_thread thread = narrowed_thread(each, stacks);
            if (!stacks || thread.slices.count || thread.heap.count)
                vec_push(&process.threads, thread);
            listed++;
        }
        if (process.threads.count)
            vec_push(&model->processes, process);
    }
    return listed;
}

static void suggest(struct intern *suggestions, const char *text)
{
    if (suggestions->texts.count <= SUGGESTIONS_MAX)
        intern_add(suggestions, text);
}

static void suggest_threads(const struct model *model, struct intern *suggestions)
{
    vec_each (process, &model->unfiltered) {
        vec_each (thread, &process->threads) {
            char *text = memory_printf(*model->filter.pids ? "%.40s (pid %u)" : "%.40s",
                                       model_text(model, thread->name), process->pid);
            suggest(suggestions, text);
            free(text);
        }
    }
}

static void suggest_functions(const struct names *names, struct intern *suggestions)
{
    vec_each (function, &names->functions) {
        char *brief = short_name_new(names_text(names, function->name));
        if (strcasestr(brief, names->model->filter.focus))
            suggest(suggestions, brief);
        free(brief);
    }
}

/* `names` is NULL if it is the threads that were not found. */
static int refuse(const struct model *model, const struct names *names, struct error *error)
{
    char *words = filter_words_new(&model->filter);
    struct intern suggestions = {0};
    struct bytes list = {0};

    if (names)
        suggest_functions(names, &suggestions);
    else
        suggest_threads(model, &suggestions);
    for (size_t i = 0; i < suggestions.texts.count; i++) {
        const char *text = i < SUGGESTIONS_MAX ? suggestions.texts.items[i] : "...";
        bytes_append(&list, ", ", i ? 2 : 0);
        bytes_append(&list, text, strlen(text));
    }
    vec_push(&list, 0);
    error_format(error, "nothing in this window of recording %s matches %.150s; %s%s",
                 model->meta.id, words,
                 suggestions.texts.count ? "it has " : "'profd report -n all' lists the names",
                 (const char *)list.items);
    vec_free(&list);
    intern_free(&suggestions);
    free(words);
    return -ERANGE;
}

static void skip_others(const struct model *model, struct lives *lives)
{
    struct map kept = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            map_put(&kept, (uint64_t)process->pid << 32 | thread->tid, 1);
    vec_each (thread, &lives->threads)
        thread->skipped |= !map_get(&kept, (uint64_t)thread->id.pid << 32 | thread->id.tid);
    map_free(&kept);
}

static void add_note(struct model *model)
{
    char *words = filter_words_new(&model->filter);
    char *text = memory_printf("this shows only %s; the quality figures%s are not filtered", words,
                               *model->filter.focus ? " and those threads' zones" : "");
    struct model_note note = {model->from_ns, 0, MODEL_NOTE,
                              intern_add(&model->tables.strings, text)};

    vec_push(&model->notes, note);
    memmove(model->notes.items + 1, model->notes.items, (model->notes.count - 1) * sizeof note);
    model->notes.items[0] = note;
    free(text);
    free(words);
}

int filter_apply(struct model *model, struct lives *lives, struct symbolizer *symbolizer,
                 struct error *error)
{
    if (!filter_narrows(&model->filter))
        return 0;
    struct names *names = *model->filter.focus ? names_new(model, symbolizer) : NULL;
    bool *stacks = names ? focused_stacks_new(names) : NULL;
    size_t listed = narrow(model, stacks);
    int result = model->processes.count ? 0 : refuse(model, listed ? names : NULL, error);

    if (result) {
        struct model_process empty = model->unfiltered.items[0];
        empty.whole = model->unfiltered.items;
        memset(&empty.threads, 0, sizeof empty.threads);
        vec_push(&model->processes, empty);
    }
    skip_others(model, lives);
    add_note(model);
    free(stacks);
    names_free(names);
    return result;
}

static void count_wait(struct model_total *lock, const struct model_marker *wait)
{
    lock->count++;
    lock->open_count += wait->open;
    lock->total_ns += wait->duration_ns;
    if (wait->duration_ns < lock->longest_ns)
        return;
    lock->longest_ns = wait->duration_ns;
    lock->longest_start_ns = wait->start_ns;
}

static uint64_t lock_key(uint32_t pid, uint64_t address, uint32_t name)
{
    return address * 0x9e3779b97f4a7c15 + ((uint64_t)pid << 32 | name);
}

static int longest_first(const void *left, const void *right)
{
    const struct model_total *a = left, *b = right;
    return a->count && b->count ? MODEL_ORDER(b->total_ns, a->total_ns)
                                : MODEL_ORDER(b->count, a->count);
}

void filter_recount_locks(struct model *model)
{
    struct map locks = {0};

    if (model->locks.count && model->markers_kept < model->markers_seen)
        quality_add_warning(&model->quality,
                            "markers were thinned, so the waits for locks under one "
                            "function may be undercounted; choose a shorter window");
    vec_each (lock, &model->locks) {
        *lock =
            (struct model_total){.name = lock->name, .pid = lock->pid, .address = lock->address};
        map_put_pointer(&locks, lock_key(lock->pid, lock->address, lock->name), lock);
    }
    vec_each (process, &model->processes) {
        vec_each (thread, &process->threads) {
            vec_each (wait, &thread->markers) {
                uint64_t key = lock_key(process->pid, wait->values[STORE_LOCK_ADDRESS],
                                        wait->texts[STORE_LOCK_NAME]);
                if (model_marker_is_wait(wait) && wait->stack && map_get(&locks, key))
                    count_wait(map_get_pointer(&locks, key), wait);
            }
        }
    }
    map_free(&locks);
    vec_sort(&model->locks, longest_first);
    while (model->locks.count && !vec_last(&model->locks)->count)
        model->locks.count--;
}
