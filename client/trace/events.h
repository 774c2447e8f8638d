/* Writes zones and single events to the calling thread's ring. Async-signal-safe. */
#ifndef PROFD_TRACE_EVENTS_H
#define PROFD_TRACE_EVENTS_H

#include "client/include/profd.h"
#include "client/trace/thread.h"

/* Who owns which of a site's internal words. */
enum trace_site_word {
    TRACE_SITE_KEY = 0, /* a session's serial, above the site's offset in its memory */
    TRACE_SITE_ITT_NAME = 1,
    TRACE_SITE_ITT_DOMAIN = 2,
    TRACE_SITE_TRACY = 3,
};

enum trace_site_life {
    TRACE_SITE_STATIC,    /* it goes into the table, once */
    TRACE_SITE_TEMPORARY, /* it goes into the record, each time */
};

/* Returns the level to keep for the zone. */
uint16_t trace_begin_slowly(struct trace_thread *thread, struct profd_site *site,
                            enum trace_site_life life);
void trace_end_slowly(struct trace_thread *thread);

/* A NULL site opens a level that records nothing. */
static inline void trace_begin(struct profd_site *site, enum trace_site_life life)
{
    struct trace_thread *thread = trace_enter(site ? TRACE_LOSS_COUNTED : TRACE_LOSS_IGNORED);
    if (!thread)
        return;
    uint32_t depth = trace_local.depth++;
    uint64_t key = site ? __atomic_load_n(&site->internal[TRACE_SITE_KEY], __ATOMIC_ACQUIRE) : 0;
    if (depth >= TRACE_DEPTH_MAX)
        thread->ring.header->lost += site != NULL;
    else if (__builtin_expect(!site || key >> 32 != thread->serial, 0))
        thread->levels[depth] = trace_begin_slowly(thread, site, life);
    else if (trace_ring_mark(&thread->ring, TRACE_BEGIN, (uint32_t)key, TRACE_ROOM_ORDINARY))
        thread->levels[depth] = TRACE_LEVEL_RECORDED;
    else
        thread->levels[depth] = 0;
    trace_exit();
}

/* 0 if no zone is open, or the innermost one is not recorded. */
static inline uint16_t trace_innermost_level(const struct trace_thread *thread)
{
    uint32_t index = trace_local.depth - 1;
    return index < TRACE_DEPTH_MAX ? thread->levels[index] : 0;
}

static inline void trace_end(void)
{
    struct trace_thread *thread = trace_enter(TRACE_LOSS_IGNORED);
    if (!thread)
        return;
    if (__builtin_expect(trace_innermost_level(thread) == TRACE_LEVEL_RECORDED, 1)) {
        trace_ring_mark(&thread->ring, TRACE_END, 0, TRACE_ROOM_RESERVED);
        trace_local.depth--;
    } else {
        trace_end_slowly(thread);
    }
    trace_exit();
}

/* Of the innermost zone. */
void trace_message(const char *text, enum trace_message mode);
void trace_color(uint32_t rgb);

void trace_instant(const char *name, const char *category, const char *text);
void trace_counter(const char *name, double level);

/* A zone that is over, and need not nest. */
void trace_span(const char *name, const char *category, uint64_t start_ns, uint64_t end_ns);

/* For TRACE_TRIGGER and TRACE_THREAD_NAME. */
void trace_text(enum trace_type type, const char *text);

/* Counts an event that the caller had no room for. */
void trace_count_loss(void);

/* Names generated code. */
void trace_code(uint64_t start, uint64_t size, const char *name);

#endif
