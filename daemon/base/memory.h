/* Allocation that ends the daemon when it fails: every input is bounded, and the log survives. */
#ifndef PROFD_BASE_MEMORY_H
#define PROFD_BASE_MEMORY_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zeroed. */
__attribute__((returns_nonnull)) void *memory_new(size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t item_size);
/* A copy with one NUL byte appended. */
__attribute__((returns_nonnull)) void *memory_copy(const void *bytes, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *memory_printf(const char *format, ...);

#endif
