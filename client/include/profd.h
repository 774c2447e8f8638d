/*
 * profd's client library: profile this process from inside it, and put its own events on the
 * timeline. With -DPROFD_DISABLE all of it compiles to nothing, and no library is needed.
 */
#ifndef PROFD_H
#define PROFD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROFD_DATA_ __attribute__((visibility("default"))) extern
#ifdef __clang__
#define PROFD_API __attribute__((visibility("default")))
#else
#define PROFD_API __attribute__((visibility("default"), noplt))
#endif
#define PROFD_INLINE_ static inline __attribute__((always_inline, artificial, unused))

enum profd_engine {
    PROFD_ENGINE_AUTO = 0, /* perf events, or the timer where they are refused */
    PROFD_ENGINE_PERF = 1,
    PROFD_ENGINE_TIMER = 2
};

/* A field left at zero takes its PROFD_* variable, or else its default. */
struct profd_options {
    uint32_t size;            /* of this struct, so that it can grow: use PROFD_OPTIONS_INIT */
    uint32_t rate_hz;         /* 1 to 10000; default 1000 */
    uint32_t stack_bytes;     /* copied with each sample at first; default 16384 */
    uint32_t engine;          /* enum profd_engine */
    const char *name;         /* of the recording; default: the program's */
    const char *skip_threads; /* globs, separated by commas */
    const char *socket_path;
    bool cpu_time;    /* write threadCPUDelta */
    bool dormant;     /* record nothing until `profd attach` asks */
    bool no_switches; /* find thread states by polling: cheaper for a switch-bound program */
    /* Sample one allocation in so many bytes, such as PROFD_HEAP_USUAL; default: none. */
    uint64_t heap_bytes;
};

#define PROFD_HEAP_USUAL 524288

#define PROFD_OPTIONS_INIT .size = sizeof(struct profd_options)

/* What to measure across a zone. Each costs system calls at both ends. */
enum profd_count {
    PROFD_COUNT_CPU_TIME = 1 << 0,
    PROFD_COUNT_FAULTS = 1 << 1,
    PROFD_COUNT_SWITCHES = 1 << 2,
    PROFD_COUNT_CYCLES = 1 << 3,
    PROFD_COUNT_INSTRUCTIONS = 1 << 4,
    PROFD_COUNT_ALL = 0x1f,
    PROFD_COUNT_PROCESS = 1 << 15 /* of all threads, not just the calling one */
};

/* What never changes about a zone. The macros make one, in static storage, for each place. */
struct profd_site {
    const char *name;
    const char *category; /* may be NULL, like the next two */
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t counters;    /* enum profd_count */
    uint64_t internal[4]; /* zero at first; the library's own */
};

enum profd_lock_flag {
    PROFD_LOCK_EVERY_ACQUIRE = 1 << 0 /* record those that did not wait, too */
};

/* Stands beside one of the program's own locks. Set it with PROFD_LOCK_INIT. */
struct profd_lock {
    const char *name;
    uint32_t flags;       /* enum profd_lock_flag */
    uint32_t holder;      /* the library's own, like the rest */
    uint64_t internal[2]; /* zero at first */
};

/* clang-format off */
#define PROFD_LOCK_INIT(name, flags) {(name), (flags), 0, {0, 0}}
/* clang-format on */

/* One frame of a script. */
struct profd_frame {
    uint64_t function;  /* any number that this function alone has, for the life of the process */
    const void *object; /* whatever helps `describe` to find the function */
    const void *anchor; /* a local variable of the C function that runs it; NULL for its caller's */
    uint32_t line;      /* 0 if unknown */
};

struct profd_function {
    char name[256], file[1024]; /* UTF-8; each ends at a NUL, or fills its array */
    uint32_t first_line;
};

/* Both callbacks run in a signal handler, on the thread that is being sampled. */
struct profd_runtime {
    uint32_t size; /* use PROFD_RUNTIME_INIT */
    void *context;
    /* Writes the calling thread's frames, innermost first, and returns how many. */
    size_t (*walk)(void *context, struct profd_frame *frames, size_t capacity);
    /* Comes after a walk, for each function that has not been named yet. */
    void (*describe)(void *context, const struct profd_frame *frame,
                     struct profd_function *function);
    const void *evaluator; /* the C function under which frames go if none has an anchor */
};

#define PROFD_RUNTIME_INIT .size = sizeof(struct profd_runtime)

#ifndef PROFD_DISABLE

/*
 * Starts profiling every thread, present and future. NULL takes the defaults. With no daemon
 * there it succeeds, and recording begins when one appears. Returns 0, -EALREADY, -EINVAL for a
 * bad option, or the negative errno of an engine that was refused.
 */
PROFD_API int profd_start(const struct profd_options *options);

/* Sends what is left and stops. It waits for a stalled daemon for 250 ms at the most. */
PROFD_API void profd_stop(void);

/* Why the last profd_start failed and what to do about it, or "". */
PROFD_API const char *profd_error(void);

/* Leaves the calling thread out of this recording and of every later one. */
PROFD_API void profd_skip_thread(void);

/*
 * Adds an interpreter's frames to the samples of this process. Call it before profd_start. The
 * struct is copied. Returns 0, -EINVAL, or -EALREADY if one has been added.
 */
PROFD_API int profd_add_runtime(const struct profd_runtime *runtime);

/* Pins the seconds around now, so that retention keeps them. */
PROFD_API void profd_trigger(const char *reason);

/*
 * The plain functions behind the macros below. Any thread may call them at any time, and they
 * keep errno. Text is copied, up to 1023 bytes. Zones nest, and end on the thread that began them.
 */
PROFD_API void profd_zone_begin(const char *name, const char *category, uint32_t counters);
/* A NULL site opens a zone that records nothing, and must be ended like any other. */
PROFD_API void profd_zone_begin_at(struct profd_site *site);
PROFD_API void profd_zone_end(void);

/* These three describe the calling thread's innermost open zone. The last call counts. */
PROFD_API void profd_zone_text(const char *text);
PROFD_API void profd_zone_message(const char *format, ...) __attribute__((format(printf, 1, 2)));
PROFD_API void profd_zone_color(uint32_t rgb);

PROFD_API void profd_instant(const char *name, const char *category, const char *text);
PROFD_API void profd_counter(const char *name, double level);

/* Call wait once a try has failed, then acquired or gave_up. Call released before unlocking. */
PROFD_API void profd_lock_wait(struct profd_lock *lock);
PROFD_API void profd_lock_acquired(struct profd_lock *lock);
PROFD_API void profd_lock_gave_up(struct profd_lock *lock);
PROFD_API void profd_lock_released(struct profd_lock *lock);
/* Before the lock's memory is freed, for the back ends that keep something for it. */
PROFD_API void profd_lock_destroyed(struct profd_lock *lock);

/*
 * For a program's own pools and collectors, whose blocks are then sampled like malloc's. Call freed
 * before the address can be given out again. A range frees every block that starts in it.
 */
PROFD_API void profd_heap_allocated(const void *block, size_t bytes);
PROFD_API void profd_heap_freed(const void *block);
PROFD_API void profd_heap_freed_range(const void *start, size_t bytes);
PROFD_API void profd_heap_moved(const void *from, const void *to);

/* Points to a word that is not zero while anyone listens. Above its low byte: other tools. */
PROFD_DATA_ const uint32_t *const profd_gate;

/* The calling thread's tid, once an acquire that did not wait needs nothing more; else 0. */
#ifdef __GLIBC__
__attribute__((tls_model("initial-exec")))
#endif
PROFD_DATA_ __thread uint32_t profd_holder;

/* True while the hooks record: a reason to prepare a costly message. */
PROFD_INLINE_ bool profd_listening(void)
{
    return __builtin_expect(__atomic_load_n(profd_gate, __ATOMIC_RELAXED) != 0, 0);
}

PROFD_INLINE_ void profd_scope_end_(const bool *began)
{
    if (*began)
        profd_zone_end();
}

PROFD_INLINE_ void profd_lock_was_free_(struct profd_lock *lock)
{
    if (__builtin_expect(profd_holder && !lock->flags, 1))
        __atomic_store_n(&lock->holder, profd_holder, __ATOMIC_RELAXED);
    else
        profd_lock_acquired(lock);
}

PROFD_INLINE_ void profd_lock_released_(struct profd_lock *lock)
{
    __atomic_store_n(&lock->holder, 0, __ATOMIC_RELAXED);
    if (__builtin_expect(__atomic_load_n(profd_gate, __ATOMIC_RELAXED) > 0xff, 0))
        profd_lock_released(lock);
}

#define PROFD_HOOK_(call) (profd_listening() ? (call) : (void)0)
#define PROFD_SITE_(id, name, category, counters)                                                  \
    static struct profd_site id = {name, category, __func__, __FILE__, __LINE__, counters, {0}}
#define PROFD_SCOPE_(id, on, name, category, counters)                                             \
    PROFD_SITE_(profd_site_##id, name, category, counters);                                        \
    const bool profd_scope_##id __attribute__((cleanup(profd_scope_end_), unused)) =               \
        profd_listening() && (profd_zone_begin_at((on) ? &profd_site_##id : NULL), true)
#define PROFD_NUMBERED_SCOPE_(id, ...) PROFD_SCOPE_(id, __VA_ARGS__)

/* A zone until the end of the scope. All but `on` must be constants. */
#define PROFD_ZONE_WITH(on, name, category, counters)                                              \
    PROFD_NUMBERED_SCOPE_(__COUNTER__, on, name, category, counters)

/* The same, until PROFD_ZONE_END. */
#define PROFD_ZONE_BEGIN_WITH(on, name, category, counters)                                        \
    do {                                                                                           \
        PROFD_SITE_(profd_site_, name, category, counters);                                        \
        PROFD_HOOK_(profd_zone_begin_at((on) ? &profd_site_ : NULL));                              \
    } while (0)

/* Takes a lock: `tried` is an expression that is true if it got it, and `take` one that waits. */
#define PROFD_LOCK_ACQUIRE(lock, tried, take)                                                      \
    do {                                                                                           \
        if (!profd_listening()) {                                                                  \
            (void)(take);                                                                          \
        } else if (tried) {                                                                        \
            profd_lock_was_free_(lock);                                                            \
        } else {                                                                                   \
            profd_lock_wait(lock);                                                                 \
            (void)(take);                                                                          \
            profd_lock_acquired(lock);                                                             \
        }                                                                                          \
    } while (0)

#define PROFD_LOCK_RELEASED(lock) profd_lock_released_(lock)

#else /* PROFD_DISABLE */

PROFD_INLINE_ int profd_start(const struct profd_options *options)
{
    (void)options;
    return 0;
}

PROFD_INLINE_ int profd_add_runtime(const struct profd_runtime *runtime)
{
    (void)runtime;
    return 0;
}

PROFD_INLINE_ const char *profd_error(void)
{
    return "";
}

PROFD_INLINE_ bool profd_listening(void)
{
    return false;
}

/* Never defined: it lets arguments count as used without being evaluated. */
int profd_unused_(int, ...);
#define PROFD_UNUSED_(...) ((void)(0 && profd_unused_(0, __VA_ARGS__)))

#define profd_stop() ((void)0)
#define profd_skip_thread() ((void)0)
#define profd_trigger(reason) PROFD_UNUSED_(reason)
#define profd_zone_begin(name, category, counters) PROFD_UNUSED_(name, category, counters)
#define profd_zone_begin_at(site) PROFD_UNUSED_(site)
#define profd_zone_end() ((void)0)
#define profd_zone_text(text) PROFD_UNUSED_(text)
#define profd_zone_message(...) PROFD_UNUSED_(__VA_ARGS__)
#define profd_zone_color(rgb) PROFD_UNUSED_(rgb)
#define profd_instant(name, category, text) PROFD_UNUSED_(name, category, text)
#define profd_counter(name, level) PROFD_UNUSED_(name, level)
#define profd_lock_wait(lock) PROFD_UNUSED_(lock)
#define profd_lock_acquired(lock) PROFD_UNUSED_(lock)
#define profd_lock_gave_up(lock) PROFD_UNUSED_(lock)
#define profd_lock_released(lock) PROFD_UNUSED_(lock)
#define profd_lock_destroyed(lock) PROFD_UNUSED_(lock)
#define profd_heap_allocated(block, bytes) PROFD_UNUSED_(block, bytes)
#define profd_heap_freed(block) PROFD_UNUSED_(block)
#define profd_heap_freed_range(start, bytes) PROFD_UNUSED_(start, bytes)
#define profd_heap_moved(from, to) PROFD_UNUSED_(from, to)

#define PROFD_HOOK_(call) call
#define PROFD_ZONE_WITH(on, name, category, counters) PROFD_UNUSED_(!(on), name, category, counters)
#define PROFD_ZONE_BEGIN_WITH PROFD_ZONE_WITH
#define PROFD_LOCK_ACQUIRE(lock, tried, take) (PROFD_UNUSED_(lock, !(tried)), (void)(take))
#define PROFD_LOCK_RELEASED(lock) PROFD_UNUSED_(lock)

#endif /* PROFD_DISABLE */

/* The macros evaluate their arguments only while someone listens. */
#define PROFD_ZONE(name) PROFD_ZONE_WITH(true, name, NULL, 0)
#define PROFD_ZONE_IN(category, name) PROFD_ZONE_WITH(true, name, category, 0)
#define PROFD_ZONE_IF(on, name) PROFD_ZONE_WITH(on, name, NULL, 0)
#define PROFD_ZONE_COUNTED(name, counters) PROFD_ZONE_WITH(true, name, NULL, counters)
#define PROFD_ZONE_BEGIN(name) PROFD_ZONE_BEGIN_WITH(true, name, NULL, 0)
#define PROFD_ZONE_END() PROFD_HOOK_(profd_zone_end())
#define PROFD_ZONE_MESSAGE(...) PROFD_HOOK_(profd_zone_message(__VA_ARGS__))
#define PROFD_ZONE_COLOR(rgb) PROFD_HOOK_(profd_zone_color(rgb))
#define PROFD_INSTANT(name) PROFD_HOOK_(profd_instant(name, NULL, NULL))
#define PROFD_COUNTER(name, level) PROFD_HOOK_(profd_counter(name, level))
#define PROFD_LOCK_WAIT(lock) PROFD_HOOK_(profd_lock_wait(lock))
#define PROFD_LOCK_ACQUIRED(lock) PROFD_HOOK_(profd_lock_acquired(lock))
#define PROFD_LOCK_GAVE_UP(lock) PROFD_HOOK_(profd_lock_gave_up(lock))

#ifdef __cplusplus
}
#endif

#endif
