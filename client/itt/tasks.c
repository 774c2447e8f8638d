/* ITT's nested tasks become zones, their metadata a message, and its markers instants. */
#include <stdio.h>

#include "client/itt/itt.h"

static void begin(const struct itt_domain *domain, const char *name)
{
    trace_begin(&(struct profd_site){.name = name, .category = itt_domain_name(domain)},
                TRACE_SITE_TEMPORARY);
}

static void task_begin(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                       const struct itt_string *name)
{
    (void)id, (void)parent;
    begin(domain, itt_text(name));
}

static void task_begin_fn(const struct itt_domain *domain, struct itt_id id, struct itt_id parent,
                          void *function)
{
    char name[32];

    (void)id, (void)parent;
    snprintf(name, sizeof name, "task %p", function);
    begin(domain, name);
}

static void task_end(const struct itt_domain *domain)
{
    (void)domain;
    trace_end();
}

static void marker(const struct itt_domain *domain, struct itt_id id, const struct itt_string *name,
                   int scope)
{
    (void)id, (void)scope;
    trace_instant(itt_text(name), itt_domain_name(domain), NULL);
}

static void metadata_str_add(const struct itt_domain *domain, struct itt_id id,
                             const struct itt_string *key, const char *text, size_t length)
{
    char message[TRACE_TEXT_MAX];
    const char *label = itt_text(key);

    (void)domain, (void)id;
    if (!text)
        return;
    snprintf(message, sizeof message, "%s%s%.*s", label ? label : "", label ? ": " : "",
             length && length < sizeof message ? (int)length : (int)sizeof message / 2, text);
    trace_message(message, TRACE_MESSAGE_ADD);
}

static void metadata_add(const struct itt_domain *domain, struct itt_id id,
                         const struct itt_string *key, enum itt_type type, size_t count,
                         const void *numbers)
{
    char text[256];
    size_t length = 0;

    for (size_t i = 0; numbers && i < count && length < sizeof text - 32; i++)
        length += (size_t)snprintf(text + length, sizeof text - length, i ? " %.16g" : "%.16g",
                                   itt_number(type, numbers, i));
    if (length)
        metadata_str_add(domain, id, key, text, length);
}

const struct itt_call itt_task_calls[] = {
    ITT_CALL("task_begin", task_begin),
    ITT_CALL("task_begin_fn", task_begin_fn),
    ITT_CALL("task_end", task_end),
    ITT_CALL("marker", marker),
    ITT_CALL("metadata_add", metadata_add),
    ITT_CALL("metadata_str_add", metadata_str_add),
    {0},
};
