// Runs ten parallel loops on oneTBB, then keeps a thread 100 ms from one of its mutexes.
#define TBB_USE_PROFILING_TOOLS 1
#include <oneapi/tbb.h>

#include <atomic>
#include <thread>

#include "tests/workloads/zones_common.h"

int main()
{
    tbb::task_arena arena(2);
    for (int i = 0; i < 10; i++)
        arena.execute([] { tbb::parallel_for(0, 4, [](int) { burn_ms(1); }); });

    tbb::spin_mutex mutex;
    std::atomic<bool> trying(false);
    tbb::profiling::set_name(mutex, "ledger");
    mutex.lock();
    std::thread waiter([&] {
        trying = true;
        tbb::spin_mutex::scoped_lock guard(mutex);
    });
    while (!trying)
        usleep(200);
    usleep(100000);
    mutex.unlock();
    waiter.join();
    printf("{\"holder\": %d}\n", gettid());
}
