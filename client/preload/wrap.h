/* How a wrapper reaches the function that it stands in front of. */
#ifndef PROFD_PRELOAD_WRAP_H
#define PROFD_PRELOAD_WRAP_H

#include <dlfcn.h>

#include "client/include/profd.h"

/*
 * Defines next_NAME(). It is looked up by a constructor, since dlsym is not safe in a signal
 * handler or after vfork, and on first use for those who call before that.
 */
#define WRAP_NEXT(name)                                                                            \
    static __typeof__(name) *next_##name(void)                                                     \
    {                                                                                              \
        static __typeof__(name) *found;                                                            \
        if (!__atomic_load_n(&found, __ATOMIC_RELAXED))                                            \
            __atomic_store_n(&found, (__typeof__(name) *)dlsym(RTLD_NEXT, #name),                  \
                             __ATOMIC_RELAXED);                                                    \
        return __atomic_load_n(&found, __ATOMIC_RELAXED);                                          \
    }                                                                                              \
    __attribute__((constructor(101))) static void find_##name(void)                                \
    {                                                                                              \
        next_##name();                                                                             \
    }

/* The signals of a sigset_t, as the kernel has them. */
#define WRAP_SIGNALS(set) ((unsigned long *)(set))

#endif
