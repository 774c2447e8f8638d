/* Passes each event to the back ends that listen, and keeps each thread's open zones for them. */
#include "client/backends/backends.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

static const struct backend *const built_in[] = {
#ifdef PROFD_WITH_ITT
    &backend_itt,
#endif
#ifdef PROFD_WITH_TRACY
    &backend_tracy,
#endif
};
#define BUILT_IN (sizeof built_in / sizeof(const struct backend *))

static const struct backend *listening[BUILT_IN];
static size_t listening_count;

struct level {
    bool begun;
    struct backend_zone zones[BUILT_IN];
};

struct thread {
    int error; /* the host's errno */
    uint32_t depth;
    const struct profd_lock *awaited;
    struct level levels[TRACE_DEPTH_MAX];
};

static pthread_key_t thread_key;

/* The tools allocate and lock, so a hook that they or a signal handler reach stays out of them. */
static OS_THREAD_LOCAL volatile bool busy;

static void leave(struct thread **thread)
{
    if (!*thread)
        return;
    errno = (*thread)->error;
    busy = false;
}

static struct thread *enter(void)
{
    if (busy)
        return NULL;
    busy = true;
    int error = errno;
    struct thread *thread = pthread_getspecific(thread_key);
    if (!thread && (thread = calloc(1, sizeof *thread)))
        pthread_setspecific(thread_key, thread);
    if (thread)
        thread->error = error;
    busy = thread;
    errno = error;
    return thread;
}

#define ENTER(name) struct thread *(name) __attribute__((cleanup(leave))) = enter()

static const struct level *innermost(const struct thread *thread)
{
    uint32_t index = thread ? thread->depth - 1 : TRACE_DEPTH_MAX;
    return index < TRACE_DEPTH_MAX && thread->levels[index].begun ? &thread->levels[index] : NULL;
}

void backends_begin(struct profd_site *site, enum trace_site_life life)
{
    ENTER(thread);
    if (!thread || thread->depth++ >= TRACE_DEPTH_MAX)
        return;
    struct level *level = &thread->levels[thread->depth - 1];
    level->begun = site;
    for (size_t i = 0; site && i < listening_count; i++)
        level->zones[i] = listening[i]->begin(site, life);
}

void backends_end(void)
{
    ENTER(thread);
    const struct level *level = innermost(thread);
    for (size_t i = 0; level && i < listening_count; i++)
        listening[i]->end(level->zones[i]);
    if (thread && thread->depth)
        thread->depth--;
}

void backends_message(const char *text)
{
    ENTER(thread);
    const struct level *level = innermost(thread);
    for (size_t i = 0; level && text && *text && i < listening_count; i++)
        listening[i]->message(level->zones[i], text);
}

void backends_color(uint32_t rgb)
{
    ENTER(thread);
    const struct level *level = innermost(thread);
    for (size_t i = 0; level && i < listening_count; i++)
        listening[i]->color(level->zones[i], rgb);
}

void backends_instant(const char *name, const char *category, const char *text)
{
    ENTER(thread);
    for (size_t i = 0; thread && i < listening_count; i++)
        listening[i]->instant(name ? name : "", category ? category : "", text ? text : "");
}

void backends_counter(const char *name, double level)
{
    ENTER(thread);
    for (size_t i = 0; thread && isfinite(level) && i < listening_count; i++)
        listening[i]->counter(name ? name : "", level);
}

void backends_lock(struct profd_lock *lock, enum backend_lock_event event)
{
    ENTER(thread);
    if (!thread)
        return;
    if (event == BACKEND_LOCK_ACQUIRED && thread->awaited == lock)
        event = BACKEND_LOCK_ACQUIRED_AFTER_WAIT;
    thread->awaited = event == BACKEND_LOCK_WAIT ? lock : NULL;
    for (size_t i = 0; i < listening_count; i++)
        listening[i]->lock(lock, event);
}

/* The tools' own threads do not survive a fork. */
static void stop(void)
{
    __atomic_fetch_and(&trace_control.gate, ~TRACE_GATE_BACK_ENDS, __ATOMIC_SEQ_CST);
}

__attribute__((constructor(102))) static void start(void)
{
    for (size_t i = 0; i < BUILT_IN; i++)
        if (built_in[i]->start())
            listening[listening_count++] = built_in[i];
    if (listening_count && pthread_key_create(&thread_key, free) == 0 &&
        pthread_atfork(NULL, NULL, stop) == 0)
        __atomic_fetch_or(&trace_control.gate, TRACE_GATE_BACK_ENDS, __ATOMIC_SEQ_CST);
}
