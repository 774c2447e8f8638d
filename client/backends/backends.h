/* The other tools that the hooks feed. Which of them are built in is chosen at build time. */
#ifndef PROFD_BACKENDS_BACKENDS_H
#define PROFD_BACKENDS_BACKENDS_H

#include "client/trace/events.h"

enum backend_lock_event {
    BACKEND_LOCK_WAIT,
    BACKEND_LOCK_ACQUIRED,
    BACKEND_LOCK_ACQUIRED_AFTER_WAIT, /* a back end gets this in place of the one before */
    BACKEND_LOCK_GAVE_UP,
    BACKEND_LOCK_RELEASED,
    BACKEND_LOCK_DESTROYED,
};

/* Who owns which of a lock's internal words. */
enum backend_lock_word {
    BACKEND_LOCK_ITT,
    BACKEND_LOCK_TRACY,
};

/* Whatever a back end needs to know a zone again. */
struct backend_zone {
    uint64_t words[2];
};

/* Only a site's or a lock's texts may be NULL. */
struct backend {
    bool (*start)(void); /* false if nobody listens */
    struct backend_zone (*begin)(struct profd_site *site, enum trace_site_life life);
    void (*end)(struct backend_zone zone);
    void (*message)(struct backend_zone zone, const char *text);
    void (*color)(struct backend_zone zone, uint32_t rgb);
    void (*instant)(const char *name, const char *category, const char *text);
    void (*counter)(const char *name, double level);
    void (*lock)(struct profd_lock *lock, enum backend_lock_event event);
};

extern const struct backend backend_itt, backend_tracy;

#if defined(PROFD_WITH_ITT) || defined(PROFD_WITH_TRACY)
#define BACKENDS_ON (trace_gate() & TRACE_GATE_BACK_ENDS)
#else
#define BACKENDS_ON 0
#endif

/* Calls one of the functions below, or compiles to nothing in a build without back ends. */
#define BACKENDS_CALL(call) (BACKENDS_ON ? (call) : (void)0)

/* Each passes the event to every back end that listens, and keeps errno. */
void backends_begin(struct profd_site *site, enum trace_site_life life);
void backends_end(void);
void backends_message(const char *text);
void backends_color(uint32_t rgb);
void backends_instant(const char *name, const char *category, const char *text);
void backends_counter(const char *name, double level);
void backends_lock(struct profd_lock *lock, enum backend_lock_event event);

#endif
