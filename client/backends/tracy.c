/* Sends the hooks' events to the Tracy client that the library is linked with. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracy/TracyC.h>

#include "client/backends/backends.h"
#include "client/trace/names.h"

typedef struct ___tracy_source_location_data tracy_place;

union zone {
    struct backend_zone bits;
    TracyCZoneCtx context;
};
_Static_assert(sizeof(TracyCZoneCtx) <= sizeof(struct backend_zone),
               "this Tracy's zones are too large");

static bool start(void)
{
    return true;
}

/* Tracy reads a place long after the event, so it is a copy that outlives its library. */
static void prepare_place(void *thing, const char *description)
{
    tracy_place *place = thing;
    char text[TRACE_TEXT_MAX + 1], *rest = text;
    const char **fields[] = {&place->name, &place->function, &place->file};

    snprintf(text, sizeof text, "%s", description);
    place->line = (uint32_t)strtoul(strsep(&rest, "\t"), NULL, 10);
    for (size_t i = 0; i < 3; i++)
        *fields[i] = trace_lasting_text(strsep(&rest, "\t"));
}

static const tracy_place *place_of(const struct profd_site *site)
{
    static struct trace_names places = {.thing_size = sizeof(tracy_place),
                                        .prepare = prepare_place};
    static const tracy_place unknown = {.name = "", .function = "", .file = ""};
    char description[TRACE_TEXT_MAX];

    snprintf(description, sizeof description, "%u\t%.300s\t%.300s\t%.300s", site->line,
             site->name ? site->name : "", site->function ? site->function : "",
             site->file ? site->file : "");
    const tracy_place *place = trace_names_get(&places, description);
    return place ? place : &unknown;
}

static struct backend_zone begin(struct profd_site *site, enum trace_site_life life)
{
    uint64_t *word = &site->internal[TRACE_SITE_TRACY];
    union zone zone = {0};

    if (life == TRACE_SITE_TEMPORARY) {
        const char *name = site->name ? site->name : "";
        uint64_t place =
            ___tracy_alloc_srcloc_name(0, "", 0, "", 0, name, strnlen(name, TRACE_TEXT_MAX - 1), 0);
        zone.context = ___tracy_emit_zone_begin_alloc(place, 1);
        return zone.bits;
    }
    if (!__atomic_load_n(word, __ATOMIC_ACQUIRE))
        __atomic_store_n(word, (uintptr_t)place_of(site), __ATOMIC_RELEASE);
    zone.context =
        ___tracy_emit_zone_begin((const tracy_place *)__atomic_load_n(word, __ATOMIC_ACQUIRE), 1);
    return zone.bits;
}

static void end(struct backend_zone zone)
{
    ___tracy_emit_zone_end((union zone){zone}.context);
}

static void message(struct backend_zone zone, const char *text)
{
    ___tracy_emit_zone_text((union zone){zone}.context, text, strnlen(text, TRACE_TEXT_MAX - 1));
}

static void color(struct backend_zone zone, uint32_t rgb)
{
    ___tracy_emit_zone_color((union zone){zone}.context, rgb);
}

static void instant(const char *name, const char *category, const char *text)
{
    char line[TRACE_TEXT_MAX];

    (void)category;
    snprintf(line, sizeof line, "%.500s%s%.500s", name, *text ? ": " : "", text);
    TracyCMessage(line, strlen(line));
}

static void counter(const char *name, double level)
{
    ___tracy_emit_plot(trace_lasting_text(name), level);
}

static TracyCLockCtx context_of(struct profd_lock *lock)
{
    static const tracy_place place = {.function = "profd lock", .file = ""};
    uint64_t *word = &lock->internal[BACKEND_LOCK_TRACY];
    uint64_t known = __atomic_load_n(word, __ATOMIC_ACQUIRE);

    if (known)
        return (TracyCLockCtx)known;
    TracyCLockCtx made = ___tracy_announce_lockable_ctx(&place);
    if (lock->name)
        ___tracy_custom_name_lockable_ctx(made, lock->name,
                                          strnlen(lock->name, TRACE_TEXT_MAX - 1));
    if (__atomic_compare_exchange_n(word, &known, (uintptr_t)made, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
        return made;
    ___tracy_terminate_lockable_ctx(made);
    return (TracyCLockCtx)known;
}

/* Tracy has no event for a wait that was given up. */
static void lock_event(struct profd_lock *lock, enum backend_lock_event event)
{
    TracyCLockCtx context = context_of(lock);

    if (event == BACKEND_LOCK_WAIT)
        ___tracy_before_lock_lockable_ctx(context);
    else if (event == BACKEND_LOCK_ACQUIRED_AFTER_WAIT)
        ___tracy_after_lock_lockable_ctx(context);
    else if (event == BACKEND_LOCK_ACQUIRED)
        ___tracy_after_try_lock_lockable_ctx(context, 1);
    else if (event == BACKEND_LOCK_RELEASED)
        ___tracy_after_unlock_lockable_ctx(context);
    if (event != BACKEND_LOCK_DESTROYED)
        return;
    ___tracy_terminate_lockable_ctx(context);
    lock->internal[BACKEND_LOCK_TRACY] = 0;
}

const struct backend backend_tracy = {start, begin,   end,     message,
                                      color, instant, counter, lock_event};
