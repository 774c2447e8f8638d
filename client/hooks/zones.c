/* The public calls for zones and single events: each goes to profd's ring and the back ends. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "client/backends/backends.h"

/* Not the word itself: a program's copy of that would be shared by every copy of the library. */
const uint32_t *const profd_gate = &trace_control.gate;

TRACE_HOOK void profd_zone_begin_at(struct profd_site *site)
{
    BACKENDS_CALL(backends_begin(site, TRACE_SITE_STATIC));
    trace_begin(site, TRACE_SITE_STATIC);
}

TRACE_HOOK void profd_zone_begin(const char *name, const char *category, uint32_t counters)
{
    struct profd_site site = {.name = name, .category = category, .counters = counters};

    BACKENDS_CALL(backends_begin(&site, TRACE_SITE_TEMPORARY));
    trace_begin(&site, TRACE_SITE_TEMPORARY);
}

TRACE_HOOK void profd_zone_end(void)
{
    trace_end();
    BACKENDS_CALL(backends_end());
}

TRACE_HOOK void profd_zone_text(const char *text)
{
    trace_message(text, TRACE_MESSAGE_SET);
    BACKENDS_CALL(backends_message(text));
}

TRACE_HOOK void profd_zone_message(const char *format, ...)
{
    char text[TRACE_TEXT_MAX + 1] = ""; /* one more, so that a cut falls between characters */
    va_list arguments;

    if (!format || !trace_gate())
        return;
    int error = errno;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    errno = error;
    profd_zone_text(text);
}

TRACE_HOOK void profd_zone_color(uint32_t rgb)
{
    trace_color(rgb);
    BACKENDS_CALL(backends_color(rgb & 0xffffff));
}

TRACE_HOOK void profd_instant(const char *name, const char *category, const char *text)
{
    trace_instant(name, category, text);
    BACKENDS_CALL(backends_instant(name, category, text));
}

TRACE_HOOK void profd_counter(const char *name, double level)
{
    trace_counter(name, level);
    BACKENDS_CALL(backends_counter(name, level));
}

TRACE_HOOK void profd_trigger(const char *reason)
{
    trace_text(TRACE_TRIGGER, reason);
}

TRACE_HOOK void profd_skip_thread(void)
{
    trace_thread_skip();
}
