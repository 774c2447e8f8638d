/* Runs three parallel regions, and in the last keeps one thread 100 ms from a lock. */
#include <omp.h>

#include "tests/workloads/zones_common.h"

int main(void)
{
    omp_lock_t lock;

    omp_init_lock(&lock);
    for (int i = 0; i < 100000; i++) {
        omp_set_lock(&lock);
        omp_unset_lock(&lock);
    }
    for (int region = 0; region < 3; region++) {
#pragma omp parallel num_threads(2)
        {
            int first = omp_get_thread_num() == 0;
            if (region == 2 && first)
                omp_set_lock(&lock);
#pragma omp barrier
            if (region == 2 && first)
                usleep(100000);
            else if (region == 2)
                omp_set_lock(&lock);
            if (region == 2)
                omp_unset_lock(&lock);
        }
    }
    printf("{\"holder\": %d}\n", gettid());
    return 0;
}
