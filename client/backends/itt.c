/* Sends the hooks' events to whichever ITT collector the environment names, such as VTune's. */
#include <ittnotify.h>
#include <stdlib.h>
#include <string.h>

#include "client/backends/backends.h"

static __itt_string_handle *message_key, *color_key;

/* profd's own collector would get every zone a second time. */
static bool start(void)
{
    const char *collector = secure_getenv("INTEL_LIBITTNOTIFY64");

    if (!collector || !*collector || strstr(collector, "libprofd-itt"))
        return false;
    message_key = __itt_string_handle_create("message");
    color_key = __itt_string_handle_create("color");
    return true;
}

static __itt_domain *domain_of(const char *category)
{
    return __itt_domain_create(category && *category ? category : "profd");
}

/* ITT gives the same handle for the same name, so threads that race here agree. */
static struct backend_zone begin(struct profd_site *site, enum trace_site_life life)
{
    uint64_t *words = site->internal;

    (void)life;
    if (!__atomic_load_n(&words[TRACE_SITE_ITT_NAME], __ATOMIC_ACQUIRE)) {
        __itt_string_handle *made = __itt_string_handle_create(site->name ? site->name : "");
        __atomic_store_n(&words[TRACE_SITE_ITT_DOMAIN], (uintptr_t)domain_of(site->category),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&words[TRACE_SITE_ITT_NAME], (uintptr_t)made, __ATOMIC_RELEASE);
    }
    uint64_t zone = __atomic_load_n(&words[TRACE_SITE_ITT_DOMAIN], __ATOMIC_RELAXED);
    uint64_t name = __atomic_load_n(&words[TRACE_SITE_ITT_NAME], __ATOMIC_RELAXED);
    if (zone)
        __itt_task_begin((__itt_domain *)zone, __itt_null, __itt_null, (__itt_string_handle *)name);
    return (struct backend_zone){{zone}};
}

static void end(struct backend_zone zone)
{
    if (zone.words[0])
        __itt_task_end((__itt_domain *)zone.words[0]);
}

static void message(struct backend_zone zone, const char *text)
{
    if (zone.words[0])
        __itt_metadata_str_add((__itt_domain *)zone.words[0], __itt_null, message_key, text,
                               strnlen(text, TRACE_TEXT_MAX - 1));
}

/* An ITT task has no colour. */
static void color(struct backend_zone zone, uint32_t rgb)
{
    if (zone.words[0])
        __itt_metadata_add((__itt_domain *)zone.words[0], __itt_null, color_key, __itt_metadata_u32,
                           1, &rgb);
}

static void instant(const char *name, const char *category, const char *text)
{
    __itt_domain *domain = domain_of(category);

    (void)text;
    if (domain)
        __itt_marker(domain, __itt_null, __itt_string_handle_create(name), __itt_scope_track);
}

static void counter(const char *name, double level)
{
    __itt_counter handle = __itt_counter_create_typed(name, "profd", __itt_metadata_double);
    if (handle)
        __itt_counter_set_value(handle, &level);
}

static void lock_event(struct profd_lock *lock, enum backend_lock_event event)
{
    uint64_t *announced = &lock->internal[BACKEND_LOCK_ITT];

    if (event == BACKEND_LOCK_DESTROYED) {
        if (__atomic_exchange_n(announced, 0, __ATOMIC_RELAXED))
            __itt_sync_destroy(lock);
        return;
    }
    if (!__atomic_load_n(announced, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(announced, 1, __ATOMIC_RELAXED))
        __itt_sync_create(lock, "profd lock", lock->name ? lock->name : "", __itt_attr_mutex);
    if (event == BACKEND_LOCK_WAIT)
        __itt_sync_prepare(lock);
    else if (event == BACKEND_LOCK_GAVE_UP)
        __itt_sync_cancel(lock);
    else if (event == BACKEND_LOCK_RELEASED)
        __itt_sync_releasing(lock);
    else
        __itt_sync_acquired(lock);
}

const struct backend backend_itt = {start, begin,   end,     message,
                                    color, instant, counter, lock_event};
