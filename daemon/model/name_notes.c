/* Says which files lack names where it matters, and what would give them. */
#include "daemon/model/name_notes.h"

#include <string.h>

#include "daemon/base/clock.h"

#define LEAST_SHARE 0.05
#define LEAST_NS (50 * CLOCK_MS)

enum {
    NOTES_MAX = 3,
    FAULTS_MAX = 64,
    STARTUP_FRAMES = 3, /* every stack opens with so many of libc's, whose names tell nothing */
};

struct stack_faults {
    uint64_t faults; /* a bit for each that lies in the stack */
    uint32_t depth;
};

/* A fault is an origin and what it lacks. They are numbered in `faults`. */
static struct stack_faults *find_faults_new(const struct names *names, struct tally *faults)
{
    const struct store_tables *tables = &names->model->tables;
    struct stack_faults *stacks = memory_new(tables->stacks.count * sizeof *stacks);

    for (size_t i = 1; i < tables->stacks.count; i++) {
        struct store_stack_row row = tables->stacks.items[i];
        enum missing_names missing = names->frames[row.frame].missing;
        stacks[i] = stacks[row.parent];
        if (++stacks[i].depth <= STARTUP_FRAMES || !missing)
            continue;
        uint32_t number =
            tally_number(faults, (uint64_t)tables->frames.items[row.frame].origin << 32 | missing);
        stacks[i].faults |= number < FAULTS_MAX ? 1ull << number : 0;
    }
    return stacks;
}

static void add_once(json_t *notes, const char *text)
{
    json_t *note;
    size_t i;

    json_array_foreach (notes, i, note)
        if (strcmp(json_string_value(note), text) == 0)
            return;
    json_array_append_new(notes, json_string(text));
}

void name_notes_add(json_t *notes, const struct names *names, const struct metric *metric)
{
    const struct model *model = names->model;
    struct tally faults = {0};
    struct stack_faults *stacks = find_faults_new(names, &faults);
    uint64_t total = 0, sums[FAULTS_MAX] = {0};

    vec_each (process, &model->processes) {
        vec_each (thread, &process->threads) {
            metric_each (sample, metric, thread) {
                total += sample.value;
                for (uint64_t bits = stacks[sample.stack].faults; bits; bits &= bits - 1)
                    sums[__builtin_ctzll(bits)] += sample.value;
            }
        }
    }
    for (size_t i = 0; i < faults.count && i < FAULTS_MAX; i++)
        faults.items[i].sum = sums[i];
    tally_rank(&faults, NOTES_MAX);
    vec_each (fault, &faults) {
        if (fault->sum < LEAST_NS || (double)fault->sum < LEAST_SHARE * (double)total)
            break;
        const char *path = model_text(model, model->tables.origins.items[fault->key >> 32].name);
        char *text = missing_names_note_new((enum missing_names)(uint32_t)fault->key, path);
        add_once(notes, text);
        free(text);
    }
    tally_free(&faults);
    free(stacks);
}
