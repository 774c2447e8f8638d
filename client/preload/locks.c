/* Wraps the pthread calls that take a mutex or an rwlock, and records those that have to wait. */
#include <errno.h>
#include <pthread.h>

#include "client/preload/wrap.h"
#include "client/trace/waits.h"

/* The tries too go to the next library, or a sanitizer in front of us would see two acquires. */
WRAP_NEXT(pthread_mutex_lock)
WRAP_NEXT(pthread_mutex_timedlock)
WRAP_NEXT(pthread_mutex_trylock)
WRAP_NEXT(pthread_rwlock_tryrdlock)
WRAP_NEXT(pthread_rwlock_trywrlock)
WRAP_NEXT(pthread_rwlock_rdlock)
WRAP_NEXT(pthread_rwlock_timedrdlock)
WRAP_NEXT(pthread_rwlock_wrlock)
WRAP_NEXT(pthread_rwlock_timedwrlock)

static inline bool watching(void)
{
    return trace_gate() & TRACE_GATE_RECORDING &&
           (__builtin_expect(trace_settings.locks, 1) ||
            __atomic_load_n(&trace_control.target.flags, __ATOMIC_RELAXED) & TRACE_TARGET_LOCKS);
}

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* What each C library keeps inside its locks. A holder of 0 is unknown. */
#ifdef __GLIBC__
#define MUTEX_IS_ROBUST(mutex) (PEEK((mutex)->__data.__kind) & 16)
#define ROBUST_IS_TAKEN(mutex) (PEEK((mutex)->__data.__lock) & 0x3fffffff) /* its tid bits */
#define MUTEX_HOLDER(mutex) PEEK((mutex)->__data.__owner)
#define RWLOCK_HOLDER(rwlock) PEEK((rwlock)->__data.__cur_writer)
#else
#define MUTEX_IS_ROBUST(mutex) 0
#define ROBUST_IS_TAKEN(mutex) 0
#define MUTEX_HOLDER(mutex) 0
#define RWLOCK_HOLDER(rwlock) 0
#endif

/* Nothing was tried, and the real call is not expected to wait. */
#define NOT_TRIED (-1)

/* glibc's trylock leaves an unrecoverable robust mutex locked, and the next lock would hang. */
static inline int try_mutex(pthread_mutex_t *mutex)
{
    if (MUTEX_IS_ROBUST(mutex))
        return ROBUST_IS_TAKEN(mutex) ? EBUSY : NOT_TRIED;
    return next_pthread_mutex_trylock()(mutex);
}

/* A bad deadline fails even on a free lock, so only the real call may see it. */
static inline bool is_deadline(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && deadline &&
           deadline->tv_nsec >= 0 && deadline->tv_nsec < (long)OS_SECOND;
}

/* A robust mutex whose owner died holds a mark in place of a tid. */
static uint32_t as_tid(int holder)
{
    return holder > 0 && holder <= 1 << 22 ? (uint32_t)holder : 0;
}

static int waited(const void *lock, int status)
{
    bool did_wait = status == 0 || status == ETIMEDOUT || status == EOWNERDEAD;
    trace_wait_end(lock, did_wait ? TRACE_WAIT_OVER : TRACE_WAIT_VOID);
    return status;
}

/* The body of a wrapper. Any answer to the try but EBUSY is the one that `take` would give. */
#define TAKE(lock, name, holder, can_try, try, take)                                               \
    if (!watching() || !(can_try))                                                                 \
        return take;                                                                               \
    int status = try;                                                                              \
    if (status == EBUSY) {                                                                         \
        trace_wait_begin(TRACE_WAIT_BY_CALLER(lock, as_tid(holder)), name);                        \
        return waited(lock, take);                                                                 \
    }                                                                                              \
    if (status == NOT_TRIED)                                                                       \
        status = take;                                                                             \
    if (trace_settings.every_acquire && status == 0)                                               \
        trace_acquire(lock, name);                                                                 \
    return status

#define TAKE_MUTEX(mutex, can_try, take)                                                           \
    TAKE(mutex, "pthread mutex", MUTEX_HOLDER(mutex), can_try, try_mutex(mutex), take)
#define TAKE_TO_READ(rwlock, can_try, take)                                                        \
    TAKE(rwlock, "pthread rwlock (read)", RWLOCK_HOLDER(rwlock), can_try,                          \
         next_pthread_rwlock_tryrdlock()(rwlock), take)
#define TAKE_TO_WRITE(rwlock, can_try, take)                                                       \
    TAKE(rwlock, "pthread rwlock (write)", RWLOCK_HOLDER(rwlock), can_try,                         \
         next_pthread_rwlock_trywrlock()(rwlock), take)

/* Reached by a tail call, so its caller is the program. */
__attribute__((noinline)) static int lock_mutex_slowly(pthread_mutex_t *mutex)
{
    TAKE_MUTEX(mutex, true, next_pthread_mutex_lock()(mutex));
}

/* By far the most common call, so a free mutex is taken before any frame is set up. */
__attribute__((aligned(64))) PROFD_API int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    if (__builtin_expect(!watching(), 0))
        return next_pthread_mutex_lock()(mutex);
    if (__builtin_expect(MUTEX_IS_ROBUST(mutex) || trace_settings.every_acquire, 0))
        return lock_mutex_slowly(mutex);
    int status = next_pthread_mutex_trylock()(mutex);
    return __builtin_expect(status == EBUSY, 0) ? lock_mutex_slowly(mutex) : status;
}

PROFD_API int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *abstime)
{
    TAKE_MUTEX(mutex, is_deadline(CLOCK_REALTIME, abstime),
               next_pthread_mutex_timedlock()(mutex, abstime));
}

PROFD_API int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
    TAKE_TO_READ(rwlock, true, next_pthread_rwlock_rdlock()(rwlock));
}

PROFD_API int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
    TAKE_TO_READ(rwlock, is_deadline(CLOCK_REALTIME, abstime),
                 next_pthread_rwlock_timedrdlock()(rwlock, abstime));
}

PROFD_API int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock)
{
    TAKE_TO_WRITE(rwlock, true, next_pthread_rwlock_wrlock()(rwlock));
}

PROFD_API int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *abstime)
{
    TAKE_TO_WRITE(rwlock, is_deadline(CLOCK_REALTIME, abstime),
                  next_pthread_rwlock_timedwrlock()(rwlock, abstime));
}

#ifdef __GLIBC__
WRAP_NEXT(pthread_mutex_clocklock)
WRAP_NEXT(pthread_rwlock_clockrdlock)
WRAP_NEXT(pthread_rwlock_clockwrlock)

PROFD_API int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clockid,
                                      const struct timespec *abstime)
{
    TAKE_MUTEX(mutex, is_deadline(clockid, abstime),
               next_pthread_mutex_clocklock()(mutex, clockid, abstime));
}

PROFD_API int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                         const struct timespec *abstime)
{
    TAKE_TO_READ(rwlock, is_deadline(clockid, abstime),
                 next_pthread_rwlock_clockrdlock()(rwlock, clockid, abstime));
}

PROFD_API int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clockid,
                                         const struct timespec *abstime)
{
    TAKE_TO_WRITE(rwlock, is_deadline(clockid, abstime),
                  next_pthread_rwlock_clockwrlock()(rwlock, clockid, abstime));
}
#endif
