/* ITT's sync objects become lock waits, but only where another thread really was in the way. */
#include <stdio.h>

#include "client/itt/itt.h"
#include "client/itt/table.h"
#include "client/trace/names.h"
#include "client/trace/waits.h"

static struct itt_table objects;

/* Callers announce every acquire, so one that found its object free may or may not be a wait. */
static OS_THREAD_LOCAL struct {
    const void *object;
    uint64_t since_ns;
} maybe_waiting;

static struct itt_entry *find(const void *object)
{
    return itt_table_find(&objects, (uintptr_t)object);
}

static uint32_t own_tid(void)
{
    struct trace_thread *thread = trace_thread_get();
    return thread ? thread->tid : 0;
}

static void sync_create(void *object, const char *type, const char *name, int attributes)
{
    char text[TRACE_TEXT_MAX];
    struct itt_entry *entry = object ? itt_table_add(&objects, (uintptr_t)object) : NULL;

    (void)attributes;
    type = type ? type : "";
    name = name ? name : "";
    snprintf(text, sizeof text, "%s%s%s", type, *type && *name ? " " : "", name);
    if (entry)
        entry->name = trace_lasting_text(text);
}

static void sync_rename(void *object, const char *name)
{
    struct itt_entry *entry = find(object);
    if (entry)
        entry->name = trace_lasting_text(name);
}

static void sync_destroy(void *object)
{
    struct itt_entry *entry = find(object);
    if (entry)
        itt_table_remove(entry);
}

static void sync_prepare(void *object)
{
    struct itt_entry *entry = find(object);
    uint32_t holder = entry ? entry->holder : 0;

    if (holder && holder != own_tid()) {
        maybe_waiting.object = NULL;
        trace_wait_begin(TRACE_WAIT_BY_CALLER(object, holder), entry->name);
    } else if (entry) {
        maybe_waiting.object = object;
        maybe_waiting.since_ns = os_now_ns();
    }
}

/* It was a wait if another thread released the object meanwhile. */
static void end_wait(void *object, const struct itt_entry *entry, struct trace_wait *wait)
{
    if (maybe_waiting.object == object && entry->time_ns > maybe_waiting.since_ns) {
        wait->since_ns = maybe_waiting.since_ns;
        trace_wait_begin(wait, entry->name);
    }
    maybe_waiting.object = NULL;
    trace_wait_end(object, TRACE_WAIT_OVER);
}

static void sync_cancel(void *object)
{
    struct itt_entry *entry = find(object);
    if (entry)
        end_wait(object, entry, TRACE_WAIT_BY_CALLER(object, entry->last_holder));
}

static void sync_acquired(void *object)
{
    struct itt_entry *entry = find(object);
    if (!entry)
        return;
    entry->holder = own_tid();
    end_wait(object, entry, TRACE_WAIT_BY_CALLER(object, entry->last_holder));
}

static void sync_releasing(void *object)
{
    struct itt_entry *entry = find(object);
    if (!entry)
        return;
    entry->last_holder = own_tid();
    entry->time_ns = os_now_ns();
    entry->holder = 0;
}

const struct itt_call itt_sync_calls[] = {
    ITT_CALL("sync_create", sync_create),       ITT_CALL("sync_rename", sync_rename),
    ITT_CALL("sync_destroy", sync_destroy),     ITT_CALL("sync_prepare", sync_prepare),
    ITT_CALL("sync_cancel", sync_cancel),       ITT_CALL("sync_acquired", sync_acquired),
    ITT_CALL("sync_releasing", sync_releasing), {0},
};
