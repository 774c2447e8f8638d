/* Ten zones, each with a message, a colour, an instant, a counter and a wait for one mutex. */
#include <profd.h>
#include <stdatomic.h>

#include "tests/workloads/zones_common.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct profd_lock hooks = PROFD_LOCK_INIT("ledger", 0);
static atomic_bool blocked;

static void block(void)
{
    blocked = true;
    pthread_mutex_lock(&mutex);
}

static void take(void)
{
    PROFD_LOCK_ACQUIRE(&hooks, pthread_mutex_trylock(&mutex) == 0, block());
}

static void release(void)
{
    PROFD_LOCK_RELEASED(&hooks);
    pthread_mutex_unlock(&mutex);
}

static void *work(void *by_name)
{
    if (by_name)
        profd_zone_begin("work", NULL, 0);
    else
        PROFD_ZONE_BEGIN("work");
    PROFD_ZONE_MESSAGE("entry %d", 7);
    PROFD_ZONE_COLOR(0x00ff00);
    {
        PROFD_ZONE_IF(false, "muted");
        PROFD_ZONE_MESSAGE("unseen");
    }
    take();
    release();
    PROFD_INSTANT("posted");
    PROFD_COUNTER("balance", 42);
    PROFD_ZONE_END();
    return NULL;
}

int main(void)
{
    for (int i = 0; i < 10; i++) {
        take();
        blocked = false;
        pthread_t worker = start_thread(work, i % 2 ? &mutex : NULL);
        while (!blocked)
            usleep(200);
        release();
        pthread_join(worker, NULL);
    }
    profd_lock_destroyed(&hooks);
    return 0;
}
