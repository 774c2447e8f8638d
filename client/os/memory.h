/* Memory straight from the kernel: the host's allocator never sees it, nor does a forked child. */
#ifndef PROFD_OS_MEMORY_H
#define PROFD_OS_MEMORY_H

#include <stddef.h>

/* Zeroed, and not resident until touched. NULL if there is none. */
void *os_pages_new(size_t size);
void os_pages_free(void *pages, size_t size); /* takes NULL */

/*
 * The same for a guest: a forked child keeps them, errno stays, and no sanitizer is asked. They are
 * shared with a file, unless fd is -1.
 */
void *os_map(size_t size, int fd);
void os_unmap(void *pages, size_t size); /* takes NULL */

/* Items of one size. Set item_size in a zeroed pool. */
struct os_pool {
    size_t item_size;
    void *free_items, *chunks;
    char *unused, *end;
};

/* Zeroed. NULL if there is no memory. */
void *os_pool_take(struct os_pool *pool);
void os_pool_give(struct os_pool *pool, void *item);
void os_pool_free(struct os_pool *pool);

#endif
