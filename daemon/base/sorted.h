/* Order and search for arrays of structs that open with a uint64_t, such as an address. */
#ifndef PROFD_BASE_SORTED_H
#define PROFD_BASE_SORTED_H

#include <stddef.h>
#include <stdint.h>

/* For vec_sort. */
static inline int sorted_compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static inline size_t sorted_count_up_to(const void *items, size_t count, size_t size, uint64_t key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many items of a sorted vector are at or below the key. */
#define sorted_rank(vec, key)                                                                      \
    sorted_count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, key)

/* The last of those, or NULL. */
#define sorted_floor(vec, key)                                                                     \
    ({                                                                                             \
        size_t rank_ = sorted_rank(vec, key);                                                      \
        rank_ ? &(vec)->items[rank_ - 1] : NULL;                                                   \
    })

#endif
