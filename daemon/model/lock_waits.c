/* Brings a thread's sleeps and the lock waits that the program reported into agreement. */
#include "daemon/model/lock_waits.h"

#include <string.h>

#include "daemon/base/sorted.h"
#include "daemon/model/markers.h"

bool lock_waits_is_type(const char *name)
{
    static const char *const types[] = {"", "pthread mutex", "pthread rwlock (read)",
                                        "pthread rwlock (write)"};

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (strcmp(name, types[i]) == 0)
            return true;
    return false;
}

struct matching {
    struct causes *causes;
    uint32_t pid;
    struct model_thread *thread;
    struct map variables; /* the names that sleeps have given locks, by address */
};

/* A wait, and how much of it no sleep has been found for. */
struct shortfall {
    uint64_t end_ns, ns;
    const struct model_marker *wait;
};

static void make_lock(struct matching *matching, struct model_slice *slice,
                      const struct model_marker *wait)
{
    const struct model *model = matching->causes->model;
    struct model_cause cause = model->causes.items[slice->cause];
    uint32_t name = wait->texts[STORE_LOCK_NAME];

    if (cause.address != wait->values[STORE_LOCK_ADDRESS]) {
        cause = (struct model_cause){.address = wait->values[STORE_LOCK_ADDRESS]};
        cause.what = (uint32_t)map_get(&matching->variables, cause.address);
    }
    /* Who held it at first says nothing of a sleep that the sampler has looked at. */
    if (!slice->cause && wait->values[STORE_LOCK_HOLDER]) {
        cause.peer_pid = matching->pid;
        cause.peer_tid = (uint32_t)wait->values[STORE_LOCK_HOLDER];
    }
    if (!lock_waits_is_type(model_text(model, name)))
        cause.what = name;
    cause.kind = WAIT_LOCK;
    slice->state = WIRE_STATE_LOCK;
    slice->wait = WAIT_LOCK;
    slice->cause = causes_number(matching->causes, cause);
}

/* Looks at the slices from *first on, and leaves it at the first that a later wait may touch. */
static struct shortfall match(struct matching *matching, size_t *first, struct model_marker *wait)
{
    struct model_slices *slices = &matching->thread->slices;
    struct shortfall rest = {wait->start_ns + wait->duration_ns, wait->duration_ns, wait};
    uint64_t longest_ns = 0;
    uint32_t stack = 0;
    size_t at = *first;

    for (; at < slices->count && slices->items[at].start_ns < rest.end_ns; at++) {
        struct model_slice *slice = &slices->items[at];
        uint64_t shared_ns =
            model_overlap_ns(slice->start_ns, slice->duration_ns, wait->start_ns, rest.end_ns);
        /* A sleep that mostly lies outside the wait is some other sleep. */
        if (!model_state_is_asleep(slice->state) || slice->wait == WAIT_STOPPED ||
            shared_ns <= slice->duration_ns / 2)
            continue;
        make_lock(matching, slice, wait);
        rest.ns -= MIN(rest.ns, slice->duration_ns);
        if (shared_ns > longest_ns) {
            longest_ns = shared_ns;
            stack = slice->stack;
        }
    }
    if (!wait->stack)
        wait->stack = stack;
    if (at > *first)
        *first = at - 1;
    return rest;
}

/*
 * Sleeps too short to catch come as one slice for several, which ends where the last of them does.
 * As much of it is Lock as the waits since the sum before have lacked.
 */
static void share_out_sums(struct matching *matching, const struct shortfall *next, size_t count)
{
    const struct shortfall *end = next + count;
    struct model_slices *slices = &matching->thread->slices;
    uint64_t owed_ns = 0;

    for (size_t at = 0, known = slices->count; at < known && (next < end || owed_ns); at++) {
        struct model_slice *sum = &slices->items[at], rest = *sum;
        if (sum->state != WIRE_STATE_IDLE || sum->cause)
            continue;
        const struct model_marker *wait = NULL;
        /* A sum begins early by its own length, so a wait that began inside it belongs to it. */
        for (; next < end && next->wait->start_ns < sum->start_ns + sum->duration_ns; next++) {
            owed_ns += next->ns;
            wait = next->wait;
        }
        if (wait && owed_ns) {
            sum->duration_ns = MIN(sum->duration_ns, owed_ns);
            sum->stack = wait->stack ?: sum->stack;
            make_lock(matching, sum, wait);
            rest.start_ns += sum->duration_ns;
            rest.duration_ns -= sum->duration_ns;
            if (rest.duration_ns)
                vec_push(slices, rest);
        }
        owed_ns = 0;
    }
    vec_sort(slices, sorted_compare);
}

static void match_waits(struct matching *matching)
{
    const struct model *model = matching->causes->model;
    VEC(struct shortfall) shortfalls = {0};
    size_t first = 0;

    vec_each (marker, &matching->thread->markers) {
        if (!model_marker_is_wait(marker))
            continue;
        if (!shortfalls.count)
            vec_each (slice, &matching->thread->slices)
                if (slice->wait == WAIT_LOCK && model->causes.items[slice->cause].what)
                    map_put(&matching->variables, model->causes.items[slice->cause].address,
                            model->causes.items[slice->cause].what);
        struct shortfall rest = match(matching, &first, marker);
        vec_push(&shortfalls, rest);
    }
    if (shortfalls.count)
        share_out_sums(matching, shortfalls.items, shortfalls.count);
    vec_free(&shortfalls);
    map_free(&matching->variables);
}

/* What a sleep says that this field of the marker should be, or 0. */
static uint64_t field_by(const struct model *model, const struct model_marker *marker,
                         const struct model_slice *slice)
{
    const struct model_cause *cause = &model->causes.items[slice->cause];

    if (marker->type == STORE_SLICE)
        return slice->stack == marker->stack ? slice->cause : 0;
    return cause->address == marker->values[STORE_LOCK_ADDRESS] ? cause->peer_tid : 0;
}

/* Appends the later pieces to the thread's markers. */
static void split(const struct model *model, struct model_thread *thread, size_t index)
{
    struct model_marker *piece = &thread->markers.items[index];
    size_t field = piece->type == STORE_SLICE ? STORE_SLEEP_CAUSE : STORE_LOCK_HOLDER;
    uint64_t start_ns = piece->start_ns, end_ns = start_ns + piece->duration_ns;

    for (size_t at = start_ns ? sorted_rank(&thread->slices, start_ns - 1) : 0;
         at < thread->slices.count && thread->slices.items[at].start_ns < end_ns; at++) {
        const struct model_slice *slice = &thread->slices.items[at];
        uint64_t value = field_by(model, piece, slice);
        if (!value || value == piece->values[field])
            continue;
        /* A holder that was there for less than an interval is not worth a marker. */
        if (slice->start_ns >= piece->start_ns + model->quality.interval_ns) {
            struct model_marker later = *piece;
            piece->duration_ns = slice->start_ns - piece->start_ns;
            piece->open = false;
            later.start_ns = slice->start_ns;
            later.duration_ns = end_ns - later.start_ns;
            later.more_values = NULL;
            piece = vec_push(&thread->markers, later);
        }
        piece->values[field] = value;
    }
}

void lock_waits_match(struct causes *causes, uint32_t pid, struct model_thread *thread)
{
    size_t count = thread->markers.count;

    match_waits(&(struct matching){.causes = causes, .pid = pid, .thread = thread});
    for (size_t i = 0; i < count; i++)
        if (thread->markers.items[i].type == STORE_SLICE ||
            model_marker_is_wait(&thread->markers.items[i]))
            split(causes->model, thread, i);
    if (thread->markers.count > count)
        vec_sort(&thread->markers, markers_outer_first);
}
