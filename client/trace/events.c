/* Writes what is rarer than a plain zone: sites, counter readings, messages and single events. */
#include "client/trace/events.h"

#include <math.h>

/* In a key, beside the serial: the site has counters, so its zones must take the slow path. */
#define KEY_COUNTED (1ull << 63)

static struct trace_tail site_tail(const struct profd_site *site, struct trace_site *fields)
{
    *fields = (struct trace_site){.line = site->line};
    return (struct trace_tail){
        fields, sizeof *fields, {site->name, site->category, site->file}, 3, 0};
}

/* Returns its offset in the memory, or 0 if the table is full. Racing threads may each add it. */
static uint32_t add_site(struct trace_header *header, const struct trace_tail *tail)
{
    uint32_t size = (uint32_t)trace_tail_size(tail), used = header->site_bytes;

    do {
        if (used + size > TRACE_SITES_SIZE)
            return 0;
    } while (!atomic_compare_exchange_weak(&header->site_bytes, &used, used + size));
    trace_tail_copy((uint8_t *)header + TRACE_SITES_OFFSET + used, size, tail);
    return TRACE_SITES_OFFSET + used;
}

static uint32_t counters_of(const struct profd_site *site)
{
    uint32_t asked = site->counters & (PROFD_COUNT_ALL | PROFD_COUNT_PROCESS);

    if (trace_settings.counting == TRACE_COUNTING_ALL)
        asked |= PROFD_COUNT_ALL;
    return trace_settings.counting != TRACE_COUNTING_OFF && asked & PROFD_COUNT_ALL ? asked : 0;
}

static bool write_begin(struct trace_thread *thread, struct profd_site *site,
                        enum trace_site_life life)
{
    struct trace_site fields;
    struct trace_tail tail = site_tail(site, &fields);
    uint64_t *key = &site->internal[TRACE_SITE_KEY];
    uint64_t tag = (uint64_t)thread->serial << 32 ^ (counters_of(site) ? KEY_COUNTED : 0);
    uint64_t known = __atomic_load_n(key, __ATOMIC_ACQUIRE);
    uint32_t offset = known >> 32 == tag >> 32 ? (uint32_t)known : 0;

    if (!offset && life == TRACE_SITE_STATIC) {
        offset = add_site(thread->ring.header, &tail);
        if (offset)
            __atomic_store_n(key, tag | offset, __ATOMIC_RELEASE);
    }
    return offset ? trace_ring_mark(&thread->ring, TRACE_BEGIN, offset, TRACE_ROOM_ORDINARY)
                  : trace_ring_write(&thread->ring, TRACE_BEGIN, &tail, TRACE_ROOM_ORDINARY);
}

static void write_reading(struct trace_thread *thread, uint32_t asked, enum trace_edge edge)
{
    struct trace_reading reading;
    struct trace_tail tail = {.fields = &reading, .fields_size = sizeof reading};

    trace_counters_read(&thread->counters, thread->session->pid, asked, edge, &reading);
    trace_ring_write(&thread->ring, TRACE_READING, &tail, TRACE_ROOM_RESERVED);
}

uint16_t trace_begin_slowly(struct trace_thread *thread, struct profd_site *site,
                            enum trace_site_life life)
{
    if (!site || !write_begin(thread, site, life))
        return 0;
    uint32_t asked = counters_of(site);
    if (asked)
        write_reading(thread, asked, TRACE_EDGE_BEGIN);
    return (uint16_t)(TRACE_LEVEL_RECORDED | asked);
}

void trace_end_slowly(struct trace_thread *thread)
{
    uint16_t level = trace_innermost_level(thread);

    if (level) {
        write_reading(thread, level & ~TRACE_LEVEL_RECORDED, TRACE_EDGE_END);
        trace_ring_mark(&thread->ring, TRACE_END, 0, TRACE_ROOM_RESERVED);
    }
    if (trace_local.depth)
        trace_local.depth--;
    else if (trace_local.outer_depth)
        trace_local.outer_depth--;
    else
        thread->ring.header->unmatched_ends++;
}

void trace_message(const char *text, enum trace_message mode)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_IGNORED);
    if (!thread)
        return;
    if (trace_innermost_level(thread))
        trace_ring_write(&thread->ring, TRACE_MESSAGE,
                         &(struct trace_tail){.texts = {text}, .text_count = 1, .word = mode},
                         TRACE_ROOM_ORDINARY);
    trace_exit();
}

void trace_color(uint32_t rgb)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_IGNORED);
    if (!thread)
        return;
    if (trace_innermost_level(thread))
        trace_ring_mark(&thread->ring, TRACE_COLOR, TRACE_COLORED | (rgb & 0xffffff),
                        TRACE_ROOM_ORDINARY);
    trace_exit();
}

static void write_event(enum trace_type type, const struct trace_tail *tail)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_COUNTED);
    if (!thread)
        return;
    trace_ring_write(&thread->ring, type, tail, TRACE_ROOM_ORDINARY);
    trace_exit();
}

void trace_instant(const char *name, const char *category, const char *text)
{
    struct trace_site site = {0};
    write_event(TRACE_INSTANT,
                &(struct trace_tail){&site, sizeof site, {name, category, NULL, text}, 4, 0});
}

void trace_counter(const char *name, double level)
{
    if (isfinite(level))
        write_event(TRACE_COUNTER, &(struct trace_tail){&level, sizeof level, {name}, 1, 0});
}

void trace_span(const char *name, const char *category, uint64_t start_ns, uint64_t end_ns)
{
    struct {
        struct trace_range range;
        struct trace_site site;
    } fields = {.range = {start_ns, end_ns > start_ns ? end_ns - start_ns : 0}};
    write_event(TRACE_SPAN, &(struct trace_tail){&fields, sizeof fields, {name, category}, 3, 0});
}

void trace_text(enum trace_type type, const char *text)
{
    write_event(type, &(struct trace_tail){.texts = {text}, .text_count = 1});
}

void trace_code(uint64_t start, uint64_t size, const char *name)
{
    struct trace_range range = {start, size};
    write_event(TRACE_CODE, &(struct trace_tail){&range, sizeof range, {name}, 1, 0});
}

void trace_count_loss(void)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_COUNTED);
    if (!thread)
        return;
    thread->ring.header->lost++;
    trace_exit();
}
