/* cpu_hopper THREADS HOPS US CPU...: one thread after another works so long on each CPU in turn. */
#include <sched.h>

#include "harm.h"

FRAME void work_here(uint64_t cpu_ns)
{
    work_spin_ns(cpu_ns);
}

static void *hop(void *context)
{
    char **arguments = context, **cpu = arguments + 2;

    for (unsigned long left = harm_number(arguments[0]); left; left--) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(harm_number(*cpu), &one);
        WORK_CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
        work_here(harm_number(arguments[1]) * 1000);
        cpu = cpu[1] ? cpu + 1 : arguments + 2;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    WORK_CHECK(argc > 4);
    for (unsigned long left = harm_number(argv[1]); left; left--)
        pthread_join(work_thread(hop, argv + 2), NULL);
    return 0;
}
