/* The functions that stand in for an allocator's. */
#ifndef PROFD_HEAP_WRAPPERS_H
#define PROFD_HEAP_WRAPPERS_H

#include <stdint.h>

/* Each takes at most three integers or pointers, so this one type passes any call on. */
typedef uintptr_t heap_function(uintptr_t a, uintptr_t b, uintptr_t c);

struct heap_wrapper {
    const char *name;
    heap_function *wrapper;
    heap_function **real; /* to be set before the wrapper can be reached */
};

/* The first three are those without which no allocator is followed. A row of zeros ends them. */
enum {
    HEAP_WRAPPERS_NEEDED = 3
};
extern const struct heap_wrapper heap_wrappers[];

#endif
