/* ITT's frames, regions, overlapped tasks and events need not nest: each is sent when it ends. */
#include <string.h>

#include "client/itt/itt.h"
#include "client/itt/table.h"
#include "client/trace/names.h"

#define FRAMES "ITT frames"
#define TIMESTAMP_NOW UINT64_MAX

enum kind {
    FRAME = 1,
    REGION,
    TASK,
    EVENT,
};

static struct itt_table open_spans;

static uint64_t key_of(enum kind kind, const void *owner, const struct itt_id *id)
{
    uint64_t key = (uintptr_t)owner ^ (uint64_t)kind << 56;

    for (size_t i = 0; i < 3; i++)
        key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9ull + (id ? id->words[i] : 0);
    return key ? key : 1;
}

static void begin(uint64_t key, const char *name)
{
    struct itt_entry *span = itt_table_add(&open_spans, key);
    if (!span)
        return;
    span->name = name;
    span->time_ns = os_now_ns();
}

static void end(uint64_t key, const char *category)
{
    struct itt_entry *span = itt_table_find(&open_spans, key);
    if (!span)
        return;
    trace_span(span->name, category, span->time_ns, os_now_ns());
    itt_table_remove(span);
}

static void frame_begin(const struct itt_domain *domain, const struct itt_id *id)
{
    uint64_t key = key_of(FRAME, domain, id);
    if (!itt_table_find(&open_spans, key))
        begin(key, itt_domain_name(domain));
}

static void frame_end(const struct itt_domain *domain, const struct itt_id *id)
{
    end(key_of(FRAME, domain, id), FRAMES);
}

static uint64_t get_timestamp(void)
{
    return os_now_ns();
}

static void frame_submit(const struct itt_domain *domain, const struct itt_id *id,
                         uint64_t start_ns, uint64_t end_ns)
{
    (void)id;
    trace_span(itt_domain_name(domain), FRAMES, start_ns,
               end_ns == TIMESTAMP_NOW ? os_now_ns() : end_ns);
}

static void region_begin(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                         const struct itt_string *name)
{
    (void)parent;
    begin(key_of(REGION, domain, &id), itt_text(name));
}

static void region_end(const struct itt_domain *domain, struct itt_id id)
{
    end(key_of(REGION, domain, &id), itt_domain_name(domain));
}

static void task_begin_overlapped(const struct itt_domain *domain, struct itt_id id,
                                  struct itt_id parent, const struct itt_string *name)
{
    (void)parent;
    begin(key_of(TASK, domain, &id), itt_text(name));
}

static void task_end_overlapped(const struct itt_domain *domain, struct itt_id id)
{
    end(key_of(TASK, domain, &id), itt_domain_name(domain));
}

/* An event is known by a number from 1, which is its place here. */
static _Atomic(const char *) event_names[4096];

static int event_create(const char *name, int length)
{
    char text[TRACE_TEXT_MAX] = "";

    if (name && length > 0)
        memcpy(text, name, strnlen(name, length < TRACE_TEXT_MAX ? length : TRACE_TEXT_MAX - 1));
    const char *lasting = trace_lasting_text(text);
    for (size_t i = 1; i < sizeof event_names / sizeof *event_names; i++) {
        const char *known = NULL;
        if (atomic_compare_exchange_strong(&event_names[i], &known, lasting) || known == lasting)
            return (int)i;
    }
    return 0;
}

/* Each thread has its own run of an event. */
static uint64_t event_key(int event)
{
    return key_of(EVENT, &trace_local, &(struct itt_id){{(uint64_t)event}});
}

/* One that is started again before it has ended was a mark in time. */
static int event_start(int event)
{
    if (event <= 0 || (size_t)event >= sizeof event_names / sizeof *event_names)
        return -1;
    struct itt_entry *earlier = itt_table_find(&open_spans, event_key(event));
    if (earlier)
        trace_span(earlier->name, "ITT events", earlier->time_ns, earlier->time_ns);
    begin(event_key(event), event_names[event]);
    return 0;
}

static int event_end(int event)
{
    end(event_key(event), "ITT events");
    return 0;
}

const struct itt_call itt_span_calls[] = {
    ITT_CALL("frame_begin_v3", frame_begin),
    ITT_CALL("frame_end_v3", frame_end),
    ITT_CALL("frame_submit_v3", frame_submit),
    ITT_CALL("get_timestamp", get_timestamp),
    ITT_CALL("region_begin", region_begin),
    ITT_CALL("region_end", region_end),
    ITT_CALL("task_begin_overlapped", task_begin_overlapped),
    ITT_CALL("task_end_overlapped", task_end_overlapped),
    ITT_CALL("event_create", event_create),
    ITT_CALL("event_start", event_start),
    ITT_CALL("event_end", event_end),
    {0},
};
