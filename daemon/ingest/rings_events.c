/* Pairs the begins and ends in one thread's ring, and appends what they make to the log. */
#include "daemon/ingest/rings_events.h"

#include <math.h>

#include "daemon/base/clock.h"
#include "daemon/ingest/target.h"
#include "daemon/symbolize/demangle.h"
#include "daemon/symbolize/jit.h"

#define SAMPLER_PATIENCE_NS (250 * CLOCK_MS)
/* Something that is still open becomes a trigger only after this long: it may be a hang. */
#define HANG_NS CLOCK_SECOND

_Static_assert((int)TRACE_COUNTER_COUNT == STORE_COUNTER_COUNT &&
                   (int)TRACE_COUNTER_WHOLE_PROCESS == STORE_COUNTER_WHOLE_PROCESS,
               "counters keep their numbers in the log");

/* A zone or a lock wait. It owns its site unless that is cached, its text and its frames. */
struct span {
    struct store_record record;
    struct rings_site *site;
    char *text;
    struct store_frame *frames;
    struct store_hold *hold;
    uint32_t readings;
    bool shown; /* the hold is up to date */
    bool triggered;
};

struct rings_thread {
    struct rings_source *source;
    struct store_writer *writer;
    uint32_t tid;     /* 0 between two threads */
    uint64_t time_ns; /* of the latest record */
    VEC(struct span) zones;
    struct span wait; /* its record has no type unless it is open */
};

static void begin_span(const struct rings_thread *thread, struct span *span, enum store_type type,
                       struct rings_site *site)
{
    *span = (struct span){.site = site};
    span->record.type = type;
    span->record.pid = thread->source->pid;
    span->record.tid = thread->tid;
    span->record.time_ns = thread->time_ns;
    if (!site)
        return;
    span->record.values[STORE_ZONE_LINE] = site->line;
    span->record.texts[STORE_ZONE_NAME] = site->name;
    span->record.texts[STORE_ZONE_CATEGORY] = site->category;
    span->record.texts[STORE_ZONE_FILE] = site->file;
}

static void set_text(struct span *span, int field, char *text)
{
    free(span->text);
    span->record.texts[field] = span->text = text;
    span->shown = false;
}

static void discard_span(struct rings_thread *thread, struct span *span)
{
    if (span->hold)
        store_release(thread->writer, &span->hold);
    if (span->site && !span->site->cached)
        rings_site_free(span->site);
    for (size_t i = 0; i < span->record.frame_count; i++)
        store_origin_release(span->frames[i].origin);
    free(span->frames);
    free(span->text);
    span->record.type = 0;
}

/* Until both readings are in, a zone's counters hold the first one, which means nothing. */
static void hide_half_readings(const struct span *span, struct store_record *record)
{
    if (span->readings == 1)
        memset(&record->values[STORE_ZONE_MEASURED], 0,
               (1 + STORE_COUNTER_COUNT) * sizeof *record->values);
}

static void end_span(struct rings_thread *thread, struct span *span, uint64_t end_ns)
{
    struct rings_source *source = thread->source;

    span->record.duration_ns = end_ns - span->record.time_ns;
    hide_half_readings(span, &span->record);
    if (span->hold)
        store_release(thread->writer, &span->hold);
    store_append(thread->writer, &span->record);
    if (!span->triggered && span->record.duration_ns)
        rings_trigger_if_long(source->triggers, source->target, &span->record);
    discard_span(thread, span);
}

static void end_thread(struct rings_thread *thread)
{
    if (thread->wait.record.type) {
        thread->wait.record.values[STORE_LOCK_UNFINISHED] = 1;
        end_span(thread, &thread->wait, thread->time_ns);
    }
    for (; thread->zones.count; thread->zones.count--) {
        vec_last(&thread->zones)->record.values[STORE_ZONE_UNFINISHED] = 1;
        end_span(thread, vec_last(&thread->zones), thread->time_ns);
    }
    thread->tid = 0;
}

static void take_reading(struct span *zone, struct bytes_reader *tail)
{
    uint64_t *values = zone->record.values, *counters = &values[STORE_ZONE_COUNTERS];
    struct trace_reading reading;

    rings_read_fields(tail, &reading, sizeof reading);
    if (++zone->readings == 1) {
        values[STORE_ZONE_ASKED] = reading.asked;
        values[STORE_ZONE_MEASURED] = reading.measured;
        memcpy(counters, reading.totals, sizeof reading.totals);
        return;
    }
    values[STORE_ZONE_MEASURED] &= reading.measured;
    for (unsigned i = 0; i < TRACE_COUNTER_COUNT; i++) {
        if (reading.totals[i] < counters[i])
            values[STORE_ZONE_MEASURED] &= ~(1u << i);
        counters[i] = values[STORE_ZONE_MEASURED] >> i & 1 ? reading.totals[i] - counters[i] : 0;
    }
}

static void begin_zone(struct rings_thread *thread, struct rings_site *site)
{
    bool recursive = false;

    vec_each (outer, &thread->zones)
        recursive = recursive || strcmp(outer->site->name, site->name) == 0;
    vec_reserve(&thread->zones, 1);
    struct span *zone = &thread->zones.items[thread->zones.count++];
    begin_span(thread, zone, STORE_ZONE, site);
    zone->record.values[STORE_ZONE_RECURSIVE] = recursive;
}

static void take_message(struct span *zone, enum trace_message mode, char *text)
{
    if (mode != TRACE_MESSAGE_ADD || !zone->text) {
        set_text(zone, STORE_ZONE_MESSAGE, text);
        return;
    }
    if (strlen(zone->text) < TRACE_TEXT_MAX)
        set_text(zone, STORE_ZONE_MESSAGE, memory_printf("%s, %s", zone->text, text));
    free(text);
}

static void take_zone_record(struct rings_thread *thread, const struct trace_record *record,
                             struct bytes_reader *tail)
{
    if (record->type == TRACE_BEGIN && thread->zones.count < TRACE_DEPTH_MAX) {
        begin_zone(thread, record->word ? rings_sites_find(&thread->source->sites,
                                                           &thread->source->memory, record->word)
                                        : rings_read_site_new(tail));
        return;
    }
    if (!thread->zones.count)
        return;
    struct span *zone = vec_last(&thread->zones);
    if (record->type == TRACE_END) {
        end_span(thread, zone, thread->time_ns);
        thread->zones.count--;
    } else if (record->type == TRACE_MESSAGE) {
        take_message(zone, record->word, rings_read_text_new(tail, ""));
    } else if (record->type == TRACE_COLOR) {
        zone->record.values[STORE_ZONE_COLOR] = TRACE_COLORED | (record->word & 0xffffff);
        zone->shown = false;
    } else if (record->type == TRACE_READING) {
        take_reading(zone, tail);
    }
}

bool rings_await_sampler(struct ingest_target *target, uint32_t pid, uint64_t time_ns)
{
    return ingest_sampled_until(target, pid) < time_ns &&
           clock_ns(CLOCK_MONOTONIC) - time_ns < SAMPLER_PATIENCE_NS;
}

static bool is_early(const struct rings_thread *thread)
{
    const struct rings_source *source = thread->source;
    return !source->last_drain && rings_await_sampler(source->target, source->pid, thread->time_ns);
}

/* False if the stack runs into code whose mapping may still be on its way from the sampler. */
static bool unwind_waiter(struct rings_thread *thread, const struct trace_wait *wait,
                          const uint8_t *stack, struct span *span)
{
    struct rings_source *source = thread->source;
    uint64_t registers[WIRE_REGISTERS] = {
        [CPU_FP] = wait->fp, [CPU_SP] = wait->sp, [CPU_PC] = wait->pc};
    struct unwind_input input = {registers, 1u << CPU_FP | 1u << CPU_SP | 1u << CPU_PC, stack,
                                 wait->stack_bytes};
    struct store_record unwound = span->record;

    ingest_unwind(source->target, &input, &unwound);
    if (is_early(thread)) {
        struct store_origin *cut =
            store_origin_get(thread->writer, STORE_FRAME_LABEL, STORE_LABEL_TRUNCATED, NULL);
        bool whole = unwound.frame_count && unwound.frames[unwound.frame_count - 1].origin != cut;
        store_origin_release(cut);
        if (!whole)
            return false;
    }
    if (!unwound.frame_count)
        return true;
    span->frames = memory_copy(unwound.frames, unwound.frame_count * sizeof *unwound.frames);
    span->record.frames = span->frames;
    span->record.frame_count = unwound.frame_count;
    for (size_t i = 0; i < unwound.frame_count; i++)
        store_origin_retain(span->frames[i].origin);
    return true;
}

static bool take_wait(struct rings_thread *thread, struct span *span, struct bytes_reader *tail)
{
    struct trace_wait wait;

    rings_read_fields(tail, &wait, sizeof wait);
    begin_span(thread, span, STORE_LOCK_WAIT, NULL);
    if (wait.stack_bytes && wait.stack_bytes <= (size_t)(tail->end - tail->at) &&
        !unwind_waiter(thread, &wait, tail->end - wait.stack_bytes, span)) {
        discard_span(thread, span);
        return false;
    }
    if (wait.since_ns && wait.since_ns < span->record.time_ns)
        span->record.time_ns = wait.since_ns;
    set_text(span, STORE_LOCK_NAME, rings_read_text_new(tail, "lock"));
    span->record.values[STORE_LOCK_ADDRESS] = wait.lock;
    if (wait.holder)
        span->record.values[STORE_LOCK_HOLDER] =
            ingest_outer_tid(thread->source->target, thread->source->pid, wait.holder);
    return true;
}

static void take_wait_end(struct rings_thread *thread, bool was_no_wait)
{
    if (thread->wait.record.type && was_no_wait)
        discard_span(thread, &thread->wait);
    else if (thread->wait.record.type)
        end_span(thread, &thread->wait, thread->time_ns);
}

static void take_acquire(struct rings_thread *thread, struct bytes_reader *tail)
{
    struct span span;

    if (!take_wait(thread, &span, tail))
        return;
    span.record.values[STORE_LOCK_UNCONTENDED] = 1;
    end_span(thread, &span, thread->time_ns);
}

static void take_instant(struct rings_thread *thread, struct bytes_reader *tail)
{
    struct span span;

    begin_span(thread, &span, STORE_INSTANT, rings_read_site_new(tail));
    set_text(&span, STORE_ZONE_MESSAGE, rings_read_text_new(tail, ""));
    end_span(thread, &span, thread->time_ns);
}

static void take_counter(struct rings_thread *thread, struct bytes_reader *tail)
{
    struct span span;
    double level;

    rings_read_fields(tail, &level, sizeof level);
    if (!isfinite(level))
        return;
    begin_span(thread, &span, STORE_COUNTER, NULL);
    memcpy(&span.record.values[STORE_COUNTER_LEVEL], &level, sizeof level);
    set_text(&span, STORE_COUNTER_NAME, rings_read_text_new(tail, "(unnamed)"));
    ingest_counters_set(&thread->source->counters, thread->writer, span.record);
    discard_span(thread, &span);
}

/* A range may begin before the rings were made, which is at the first event. */
static void take_range(struct rings_thread *thread, struct bytes_reader *tail)
{
    uint64_t now_ns = thread->source->memory.now.ns;
    struct trace_range range;
    struct span span;

    rings_read_fields(tail, &range, sizeof range);
    if (!range.start || range.start > now_ns || range.size > now_ns - range.start)
        return;
    begin_span(thread, &span, STORE_ZONE, rings_read_site_new(tail));
    span.record.time_ns = range.start;
    end_span(thread, &span, range.start + range.size);
}

static void take_text(struct rings_thread *thread, enum trace_type type, struct bytes_reader *tail)
{
    struct rings_source *source = thread->source;
    struct store_record at = {.pid = source->pid, .tid = thread->tid, .time_ns = thread->time_ns};
    char *text = rings_read_text_new(tail, type == TRACE_TRIGGER ? "profd_trigger" : "(unnamed)");
    if (type == TRACE_TRIGGER)
        rings_trigger(source->triggers, source->target, &at, text);
    else
        ingest_name_thread(source->target, at.pid, at.tid, at.time_ns, text);
    free(text);
}

static void take_code(struct rings_thread *thread, struct bytes_reader *tail)
{
    struct jit *jit = ingest_jit(thread->source->target, thread->source->pid);
    struct trace_range code;

    rings_read_fields(tail, &code, sizeof code);
    char *symbol = rings_read_text_new(tail, "(unnamed)"), *name = demangle_new(symbol);
    if (jit)
        jit_add(jit, thread->time_ns, code.start, code.size, name);
    free(name);
    free(symbol);
}

bool rings_thread_take(struct rings_thread *thread, const struct trace_record *record,
                       struct bytes_reader tail)
{
    struct rings_source *source = thread->source;
    uint64_t time_ns = rings_memory_time(&source->memory, record->stamp);

    if (time_ns > thread->time_ns)
        thread->time_ns = time_ns;
    if (!thread->tid && record->type != TRACE_THREAD)
        return true;
    switch (record->type) {
    case TRACE_THREAD:
        /* In a pid namespace, only the sampler can say which thread this is. */
        if (source->memory.header->pid != source->pid && is_early(thread))
            return false;
        end_thread(thread);
        thread->tid = ingest_outer_tid(source->target, source->pid, record->word);
        break;
    case TRACE_THREAD_END:
        end_thread(thread);
        break;
    case TRACE_WAIT:
        take_wait_end(thread, false);
        return take_wait(thread, &thread->wait, &tail);
    case TRACE_WAIT_END:
        take_wait_end(thread, record->word);
        break;
    case TRACE_ACQUIRE:
        take_acquire(thread, &tail);
        break;
    case TRACE_INSTANT:
        take_instant(thread, &tail);
        break;
    case TRACE_COUNTER:
        take_counter(thread, &tail);
        break;
    case TRACE_SPAN:
        take_range(thread, &tail);
        break;
    case TRACE_TRIGGER:
    case TRACE_THREAD_NAME:
        take_text(thread, record->type, &tail);
        break;
    case TRACE_CODE:
        take_code(thread, &tail);
        break;
    default:
        take_zone_record(thread, record, &tail);
    }
    return true;
}

static void hold_span(struct rings_thread *thread, struct span *span)
{
    struct rings_source *source = thread->source;
    struct store_record record = span->record;

    hide_half_readings(span, &record);
    if (!span->shown)
        store_hold(thread->writer, &span->hold, &record);
    span->shown = true;
    record.duration_ns = source->memory.now.ns - record.time_ns;
    if (!span->triggered && record.duration_ns >= HANG_NS)
        span->triggered = rings_trigger_if_long(source->triggers, source->target, &record);
}

void rings_thread_hold(struct rings_thread *thread)
{
    vec_each (zone, &thread->zones)
        hold_span(thread, zone);
    if (thread->wait.record.type)
        hold_span(thread, &thread->wait);
}

struct rings_thread *rings_thread_new(struct rings_source *source)
{
    struct rings_thread *thread = memory_new(sizeof *thread);
    thread->source = source;
    thread->writer = source->target->writer;
    return thread;
}

void rings_thread_free(struct rings_thread *thread, uint64_t end_ns)
{
    if (end_ns > thread->time_ns)
        thread->time_ns = end_ns;
    end_thread(thread);
    vec_free(&thread->zones);
    free(thread);
}
