/* A linked client with a pool. Its argument, if any, is the heap_bytes of its options. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "profd.h"

#define STEP __attribute__((noinline)) static void

enum {
    ITEM = 1000,
    ITEMS = 100,
};

static char *arena;
static void *volatile kept;

static char *item(size_t number)
{
    return arena + number * ITEM;
}

STEP take_from_pool(void)
{
    for (size_t i = 0; i < ITEMS; i++)
        profd_heap_allocated(item(i), ITEM);
}

/* Leaves 30: ten go one by one, fifty with their range, and ten after a move. */
STEP collect(void)
{
    for (size_t i = 0; i < 10; i++)
        profd_heap_freed(item(i));
    profd_heap_freed_range(item(50), (size_t)50 * ITEM);
    for (size_t i = 10; i < 30; i++)
        profd_heap_moved(item(i), item(i + 50));
    for (size_t i = 60; i < 70; i++)
        profd_heap_freed(item(i));
}

STEP leak(void)
{
    kept = malloc(50 << 20);
}

int main(int count, char **arguments)
{
    struct profd_options options = {PROFD_OPTIONS_INIT};

    options.heap_bytes = count > 1 ? strtoull(arguments[1], NULL, 10) : 0;
    if (profd_start(&options) < 0) {
        fprintf(stderr, "%s\n", profd_error());
        return 1;
    }
    puts("ready");
    fflush(stdout);
    getchar();
    arena = malloc((size_t)ITEMS * ITEM);
    take_from_pool();
    collect();
    leak();
    puts("done");
    fflush(stdout);
    getchar();
    return 0;
}
