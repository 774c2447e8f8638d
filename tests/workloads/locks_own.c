/* A spin lock of the program's own, with profd's hooks around it. */
#include <profd.h>
#include <stdatomic.h>

#include "tests/workloads/zones_common.h"

struct latch {
    atomic_flag taken;
    atomic_int waiters;
    struct profd_lock hooks;
};

static struct latch table = {ATOMIC_FLAG_INIT, 0, PROFD_LOCK_INIT("symbol table", 0)};
static struct latch audited = {ATOMIC_FLAG_INIT, 0,
                               PROFD_LOCK_INIT("audited", PROFD_LOCK_EVERY_ACQUIRE)};

static void wait_for(struct latch *latch)
{
    latch->waiters++;
    while (atomic_flag_test_and_set(&latch->taken))
        usleep(200);
}

__attribute__((noinline)) static void take_latch(struct latch *latch)
{
    PROFD_LOCK_ACQUIRE(&latch->hooks, !atomic_flag_test_and_set(&latch->taken), wait_for(latch));
}

static void release(struct latch *latch)
{
    PROFD_LOCK_RELEASED(&latch->hooks);
    atomic_flag_clear(&latch->taken);
}

static void *look_up_symbol(void *unused)
{
    take_latch(&table);
    release(&table);
    return unused;
}

int main(void)
{
    for (int i = 0; i < 2000000; i++)
        look_up_symbol(NULL);
    for (int i = 0; i < 5; i++) {
        take_latch(&audited);
        release(&audited);
    }
    take_latch(&table);
    table.waiters = 0;
    pthread_t waiter = start_thread(look_up_symbol, NULL);
    while (!table.waiters)
        usleep(200);
    usleep(50000);
    release(&table);
    pthread_join(waiter, NULL);
    printf("{\"holder\": %d}\n", gettid());
    return 0;
}
