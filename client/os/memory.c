/* Memory straight from the kernel. */
#include "client/os/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "client/os/syscall.h"

#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

enum {
    CHUNK_SIZE = 256 << 10,
    CHUNK_HEADER = 64,
};

void *os_map(size_t size, int fd)
{
    long pages =
        OS_SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, fd < 0 ? PRIVATE : MAP_SHARED, fd);
    return pages < 0 ? NULL : (void *)pages;
}

void os_unmap(void *pages, size_t size)
{
    if (pages)
        OS_SYSCALL(SYS_munmap, pages, size);
}

/* After mlockall, a new mapping must fit the limit on locked memory; one that grows need not. */
static void *grow_unlocked(size_t size)
{
    void *page = os_map(CPU_PAGE_MIN, -1);
    long pages = page ? OS_SYSCALL(SYS_munlock, page, CPU_PAGE_MIN) : -1;

    if (pages == 0)
        pages = OS_SYSCALL(SYS_mremap, page, CPU_PAGE_MIN, size, MREMAP_MAYMOVE);
    if (pages >= 0)
        return (void *)pages;
    os_unmap(page, CPU_PAGE_MIN);
    return MAP_FAILED;
}

void *os_pages_new(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);

    if (pages == MAP_FAILED && errno == EAGAIN)
        pages = grow_unlocked(size);
    if (pages == MAP_FAILED)
        return NULL;
    OS_SYSCALL(SYS_munlock, pages, size);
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
