/* Growable arrays of any type. A zeroed one is empty. The macros evaluate `vec` more than once. */
#ifndef PROFD_BASE_VEC_H
#define PROFD_BASE_VEC_H

#include <stdlib.h>

#include "daemon/base/memory.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

static inline void *vec_grown(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted > *capacity * 2 ? wanted : *capacity * 2;
    return memory_resize(items, *capacity, item_size);
}

/* Makes room for `more` items after the last. */
#define vec_reserve(vec, more)                                                                     \
    ((vec)->items = vec_grown((vec)->items, &(vec)->capacity, (vec)->count + (more),               \
                              sizeof(__typeof__(*(vec)->items))))

/* Appends a value, which must not read the same vector, and gives its address. */
#define vec_push(vec, ...)                                                                         \
    ({                                                                                             \
        vec_reserve(vec, 1);                                                                       \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                \
        &(vec)->items[(vec)->count++];                                                             \
    })

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_each(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)  \
                  : (void)0)

#define vec_free(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

#endif
