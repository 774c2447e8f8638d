/*
 * Works out the heap's answers for a window. A program's total is stored before the sites' spans
 * that cover its start, so each span can be tested against the peak and the end known so far.
 */
#include "daemon/model/heap/collector.h"

#include <inttypes.h>

#include "daemon/base/clock.h"
#include "daemon/model/tally.h"

enum {
    PLACES_MAX = 1 << 20,
    STEPS_MAX = 50000,
    POINTS_MAX = 100000,
};

/* A process from one exec to the next, as long as one daemon followed it. Times are the log's. */
struct heap_program {
    uint32_t pid;
    uint64_t start_ns, end_ns;
    uint64_t moments[HEAP_ALLOCATED]; /* the start of the total that each answer is of */
    uint64_t peak_bytes;
    struct model_heap figures;
    VEC(struct model_point) points;
    uint64_t grain_ns;
    struct map place_of; /* by tid and stack */
    /* Once it has its process. */
    struct model_process *process;
    bool counts_for[HEAP_ANSWERS];
};

struct heap_place {
    uint32_t program, tid;
    uint64_t moments[HEAP_ALLOCATED]; /* for which its answers hold */
    struct model_heap_site site;
};

static struct heap_program *program_of(struct heap_collector *collector,
                                       const struct store_event *event)
{
    uint64_t start_ns = event->values[STORE_HEAP_PROGRAM];
    uint64_t key = start_ns * 0x9e3779b97f4a7c15ull + event->pid;
    uint64_t place = map_get(&collector->program_of, key);

    if (!place) {
        vec_push(&collector->programs,
                 (struct heap_program){.pid = event->pid, .start_ns = start_ns});
        map_put(&collector->program_of, key, place = collector->programs.count);
    }
    return &collector->programs.items[place - 1];
}

/* Of each grain it keeps the highest point and the last. Returns how many more there are now. */
static size_t add_point(struct heap_program *program, struct model_point point, uint64_t grain_ns)
{
    size_t count = program->points.count;
    struct model_point *before = count > 2 ? &program->points.items[count - 2] : NULL;

    if (!before || !grain_ns || before->time_ns / grain_ns != point.time_ns / grain_ns) {
        vec_push(&program->points, point);
        return 1;
    }
    if (before[1].level > before->level)
        *before = before[1];
    before[1] = point;
    return 0;
}

/* The first stays, since it may be the level at which the window opens. */
static size_t add_step(struct model_heap_site *site, struct heap_step step, uint64_t grain_ns)
{
    struct heap_step *last = site->steps.count > 1 ? vec_last(&site->steps) : NULL;

    if (!last || (grain_ns ? last->time_ns / grain_ns != step.time_ns / grain_ns
                           : last->time_ns != step.time_ns)) {
        vec_push(&site->steps, step);
        return 1;
    }
    step.allocated_bytes += last->allocated_bytes;
    *last = step;
    return 0;
}

static void coarsen(struct heap_collector *collector)
{
    collector->grain_ns = MAX(2 * collector->grain_ns, 2 * CLOCK_MS);
    collector->step_count = collector->point_count = 0;
    vec_each (place, &collector->places) {
        size_t count = place->site.steps.count;
        place->site.steps.count = 0;
        for (size_t i = 0; i < count; i++)
            collector->step_count +=
                add_step(&place->site, place->site.steps.items[i], collector->grain_ns);
        place->site.steps.capacity = place->site.steps.count;
        if (count)
            place->site.steps.items = memory_resize(
                place->site.steps.items, place->site.steps.count, sizeof(struct heap_step));
    }
    vec_each (program, &collector->programs) {
        size_t count = program->points.count;
        program->points.count = 0;
        for (size_t i = 0; i < count; i++)
            collector->point_count +=
                add_point(program, program->points.items[i], collector->grain_ns);
    }
}

static void add_total(struct heap_collector *collector, const struct store_event *event)
{
    struct heap_program *program = program_of(collector, event);
    const uint64_t *values = event->values, bytes = values[STORE_HEAP_LIVE + STORE_AMOUNT_BYTES];
    uint64_t start_ns = window_clip(collector->window, event).start_ns;

    if (!program->moments[HEAP_PEAK] || bytes > program->peak_bytes) {
        program->moments[HEAP_PEAK] = event->time_ns;
        program->peak_bytes = bytes;
        program->figures.peak_ns = start_ns;
    }
    if (event->time_ns < program->moments[HEAP_LIVE])
        return;
    program->moments[HEAP_LIVE] = event->time_ns;
    program->end_ns = MIN(event->time_ns + event->duration_ns, collector->window.to_ns);
    program->figures = (struct model_heap){
        .interval = values[STORE_HEAP_POOLS_ONLY] && !values[STORE_HEAP_SAMPLES]
                        ? 0
                        : values[STORE_HEAP_INTERVAL],
        .peak_ns = program->figures.peak_ns,
        .samples = values[STORE_HEAP_SAMPLES],
        .samples_lost = values[STORE_HEAP_SAMPLES_LOST],
        .frees_lost = values[STORE_HEAP_FREES_LOST],
        .frees_unseen = values[STORE_HEAP_FREES_UNSEEN],
        .late_ns = values[STORE_HEAP_LATE]
                       ? MAX(program->start_ns, collector->window.origin_ns + 1) -
                             collector->window.origin_ns
                       : 0};
    collector->point_count +=
        add_point(program, (struct model_point){start_ns, (double)bytes}, collector->grain_ns);
}

static struct heap_estimate estimate_of(const uint64_t *values)
{
    double error = (double)values[STORE_AMOUNT_ERROR];
    return (struct heap_estimate){values[STORE_AMOUNT_BYTES],
                                  (double)values[STORE_AMOUNT_BLOCKS] / STORE_HEAP_BLOCK,
                                  error * error};
}

static struct heap_place *place_of(struct heap_collector *collector, struct heap_program *program,
                                   struct store_tables *tables, const struct store_event *event)
{
    uint64_t key = (uint64_t)event->tid << 32 | event->stack;

    if (!event->stack ||
        (collector->places.count >= PLACES_MAX && !map_get(&program->place_of, key))) {
        collector->overflowed |= event->stack != 0;
        key = store_tables_label(tables, 0, event->stack ? STORE_LABEL_OTHER : STORE_LABEL_LOST);
    }
    uint64_t place = map_get(&program->place_of, key);
    if (!place) {
        vec_push(&collector->places,
                 (struct heap_place){.program = (uint32_t)(program - collector->programs.items),
                                     .tid = (uint32_t)(key >> 32),
                                     .site.stack = (uint32_t)key});
        map_put(&program->place_of, key, place = collector->places.count);
    }
    return &collector->places.items[place - 1];
}

static void add_steps(struct heap_collector *collector, struct model_heap_site *site,
                      const struct store_event *event, uint64_t allocated_bytes)
{
    struct clipped span = window_clip(collector->window, event);
    struct heap_step step = {span.start_ns, event->values[STORE_HEAP_LIVE + STORE_AMOUNT_BYTES],
                             allocated_bytes};

    /* The end of the span before was taken for a fall to nothing. */
    if (site->steps.count > 1 && vec_last(&site->steps)->time_ns >= step.time_ns)
        step.time_ns = vec_last(&site->steps)->time_ns;
    collector->step_count += add_step(site, step, collector->grain_ns);
    if (step.live_bytes)
        collector->step_count += add_step(
            site,
            (struct heap_step){.time_ns = MAX(span.start_ns + span.duration_ns, step.time_ns)},
            collector->grain_ns);
}

static void add_site(struct heap_collector *collector, struct store_tables *tables,
                     const struct store_event *event)
{
    struct heap_program *program = program_of(collector, event);
    struct heap_place *place = place_of(collector, program, tables, event);
    struct heap_estimate *answers = place->site.answers, allocated = {0};

    for (int i = 0; i < HEAP_ALLOCATED; i++) {
        uint64_t moment = program->moments[i];
        if (moment < event->time_ns ||
            (!event->open && moment - event->time_ns >= event->duration_ns) ||
            moment - event->time_ns > event->duration_ns)
            continue;
        if (place->moments[i] != moment)
            answers[i] = (struct heap_estimate){0};
        place->moments[i] = moment;
        heap_estimate_add(&answers[i], estimate_of(event->values + STORE_HEAP_LIVE));
    }
    if (event->time_ns >= collector->window.from_ns)
        allocated = estimate_of(event->values + STORE_HEAP_SITE_ALLOCATED);
    heap_estimate_add(&answers[HEAP_ALLOCATED], allocated);
    add_steps(collector, &place->site, event, allocated.bytes);
}

static void add(struct heap_collector *collector, struct store_tables *tables,
                const struct store_event *event)
{
    if (event->type == STORE_HEAP)
        add_total(collector, event);
    else
        add_site(collector, tables, event);
    /* However coarse it is, a site keeps a few steps, and a program a few points. */
    if (collector->step_count > STEPS_MAX + 4 * collector->places.count ||
        collector->point_count > POINTS_MAX + 8 * collector->programs.count)
        coarsen(collector);
}

void heap_collector_add(struct heap_collector *collector, struct store_tables *tables,
                        const struct store_event *event)
{
    if (event->open)
        vec_push(&collector->open, *event);
    else if (!event->duration_ns || event->time_ns + event->duration_ns > collector->window.from_ns)
        add(collector, tables, event);
}

static int totals_first(const void *left, const void *right)
{
    const struct store_event *a = left, *b = right;
    return MODEL_ORDER(a->type, b->type) ?: MODEL_ORDER(a->time_ns, b->time_ns);
}

/* The one of that pid that was there at the time, or else the nearest. */
static struct model_process *process_of(struct model *model, const struct map *first_of,
                                        const struct heap_program *program, uint64_t time_ns)
{
    struct model_process *found = map_get_pointer(first_of, program->pid);

    if (!found || !map_get(first_of, (1ull << 32) + program->pid))
        return found;
    vec_each (process, &model->processes)
        if (process->pid == program->pid && process->threads.count && process->start_ns <= time_ns)
            found = process;
    return found;
}

static void add_track(struct model *model, const struct heap_program *program, uint64_t origin_ns)
{
    struct model_track *track = NULL;

    vec_each (each, &program->process->tracks)
        if (each->kind == MODEL_TRACK_HEAP)
            track = each;
    if (!track)
        track = vec_push(&program->process->tracks,
                         (struct model_track){.kind = MODEL_TRACK_HEAP,
                                              .name = intern_add(&model->tables.strings, "Heap")});
    uint64_t since_ns = track->points.count ? vec_last(&track->points)->time_ns : 0;
    vec_each (point, &program->points)
        vec_push(&track->points, (struct model_point){MAX(point->time_ns, since_ns), point->level});
    struct model_point last = *vec_last(&track->points);
    if (program->end_ns > origin_ns + last.time_ns)
        vec_push(&track->points, (struct model_point){program->end_ns - origin_ns, last.level});
}

static int programs_by_start(const void *left, const void *right)
{
    const struct heap_program *a = *(struct heap_program *const *)left,
                              *b = *(struct heap_program *const *)right;
    return MODEL_ORDER(a->start_ns, b->start_ns);
}

/* Of a process's programs, the last has what is live, and the largest has the peak. */
static void join_program(struct heap_program *program, struct map *chosen)
{
    struct model_heap *heap = &program->process->heap, before = *heap;

    *heap = program->figures;
    heap->samples += before.samples;
    heap->samples_lost += before.samples_lost;
    heap->frees_lost += before.frees_lost;
    heap->frees_unseen += before.frees_unseen;
    heap->interval = heap->interval ?: before.interval;
    program->counts_for[HEAP_ALLOCATED] = true;
    for (int i = 0; i < HEAP_ALLOCATED; i++) {
        struct heap_program *earlier = map_get_pointer(&chosen[i], (uintptr_t)program->process);
        if (i == HEAP_PEAK && earlier && earlier->peak_bytes >= program->peak_bytes) {
            heap->peak_ns = before.peak_ns;
            continue;
        }
        if (earlier)
            earlier->counts_for[i] = false;
        program->counts_for[i] = true;
        map_put_pointer(&chosen[i], (uintptr_t)program->process, program);
    }
}

static void place_programs(struct heap_collector *collector, struct model *model)
{
    struct map first_of = {0}, chosen[HEAP_ALLOCATED] = {0};
    VEC(struct heap_program *) programs = {0};
    uint64_t origin_ns = collector->window.origin_ns;

    vec_each (process, &model->processes)
        if (process->threads.count)
            map_put_pointer(&first_of,
                            map_get(&first_of, process->pid) ? (1ull << 32) + process->pid
                                                             : process->pid,
                            process);
    vec_each (program, &collector->programs)
        if (program->points.count)
            vec_push(&programs, program);
    vec_sort(&programs, programs_by_start);
    vec_each (each, &programs) {
        struct heap_program *program = *each;
        program->process =
            process_of(model, &first_of, program, MAX(program->end_ns, origin_ns) - origin_ns);
        if (!program->process)
            continue;
        join_program(program, chosen);
        if (program->figures.interval)
            add_track(model, program, origin_ns);
    }
    vec_free(&programs);
    map_free(&first_of);
    for (int i = 0; i < HEAP_ALLOCATED; i++)
        map_free(&chosen[i]);
}

/* A thread that ended before the window leaves its blocks to the first. */
static void place_sites(struct heap_collector *collector, struct model *model)
{
    struct map threads = {0};

    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            map_put_pointer(
                &threads, (uint64_t)(process - model->processes.items) << 32 | thread->tid, thread);
    vec_each (place, &collector->places) {
        const struct heap_program *program = &collector->programs.items[place->program];
        struct model_heap_site *site = &place->site;
        if (!program->process)
            continue;
        for (int i = 0; i < HEAP_ALLOCATED; i++)
            if (!program->counts_for[i] || place->moments[i] != program->moments[i])
                site->answers[i] = (struct heap_estimate){0};
        if (collector->ends_blocks && program->process->ending != WIRE_ENDING_NONE)
            site->answers[HEAP_LIVE] = (struct heap_estimate){0};
        /* What is live at the end was not freed there. */
        if (site->answers[HEAP_LIVE].bytes)
            vec_last(&site->steps)->live_bytes = site->answers[HEAP_LIVE].bytes;
        struct model_thread *thread = map_get_pointer(
            &threads, (uint64_t)(program->process - model->processes.items) << 32 | place->tid);
        vec_push(&(thread ?: program->process->threads.items)->heap, *site);
        *site = (struct model_heap_site){0};
    }
    map_free(&threads);
}

static void warn(struct model *model, uint64_t count, const char *what)
{
    char *text = count ? memory_printf("%" PRIu64 " %s", count, what) : NULL;

    if (text)
        quality_add_warning(&model->quality, text);
    free(text);
}

static void warn_of_losses(const struct heap_collector *collector, struct model *model)
{
    struct model_heap all = {0};

    vec_each (program, &collector->programs) {
        all.samples_lost += program->figures.samples_lost;
        all.frees_lost += program->figures.frees_lost;
        all.frees_unseen += program->figures.frees_unseen;
    }
    warn(model, all.samples_lost,
         "heap samples were dropped, so the heap's figures are too low; raise the size in --heap");
    warn(model, all.frees_lost,
         "frees of sampled blocks were dropped, so what reads as live may not be a leak; raise the "
         "size in --heap");
    warn(model, all.frees_unseen,
         "sampled blocks were freed unseen, so what reads as live may not be a leak; start with "
         "`profd record --heap`, and give each profd_heap_allocated its profd_heap_freed");
    if (collector->overflowed)
        quality_add_warning(&model->quality,
                            "blocks were allocated at too many different stacks, so "
                            "the later ones are [other]; choose a shorter window");
}

void heap_collector_finish(struct heap_collector *collector, struct model *model)
{
    vec_sort(&collector->open, totals_first);
    vec_each (event, &collector->open)
        add(collector, &model->tables, event);
    if (!collector->programs.count)
        return;
    place_programs(collector, model);
    place_sites(collector, model);
    warn_of_losses(collector, model);
    vec_each (process, &model->processes) {
        if (process->heap.interval && process->heap.late_ns) {
            quality_add_warning(
                &model->quality,
                "heap sampling began after the program did, so older blocks are missing from what "
                "is live; for those, start it under `profd record --heap`, or with the daemon up");
            break;
        }
    }
}

void heap_collector_free(struct heap_collector *collector)
{
    vec_each (program, &collector->programs) {
        vec_free(&program->points);
        map_free(&program->place_of);
    }
    vec_each (place, &collector->places)
        vec_free(&place->site.steps);
    vec_free(&collector->programs);
    vec_free(&collector->places);
    vec_free(&collector->open);
    map_free(&collector->program_of);
}
