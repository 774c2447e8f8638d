/* Memory straight from the kernel. */
#include "client/os/memory.h"

#include <string.h>
#include <sys/mman.h>

enum {
    CHUNK_SIZE = 256 << 10,
    CHUNK_HEADER = 64,
};

void *os_pages_new(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, size, MADV_DONTFORK);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

void os_pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

void *os_pool_take(struct os_pool *pool)
{
    void **item = pool->free_items;
    if (item) {
        pool->free_items = *item;
        return memset(item, 0, pool->item_size);
    }
    if (!pool->chunks || (size_t)(pool->end - pool->unused) < pool->item_size) {
        void **chunk = os_pages_new(CHUNK_SIZE);
        if (!chunk)
            return NULL;
        *chunk = pool->chunks;
        pool->chunks = chunk;
        pool->unused = (char *)chunk + CHUNK_HEADER;
        pool->end = (char *)chunk + CHUNK_SIZE;
    }
    pool->unused += pool->item_size;
    return pool->unused - pool->item_size;
}

void os_pool_give(struct os_pool *pool, void *item)
{
    *(void **)item = pool->free_items;
    pool->free_items = item;
}

void os_pool_free(struct os_pool *pool)
{
    for (void **chunk; (chunk = pool->chunks);) {
        pool->chunks = *chunk;
        os_pages_free(chunk, CHUNK_SIZE);
    }
    *pool = (struct os_pool){.item_size = pool->item_size};
}
