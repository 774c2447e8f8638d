/* split MS [wait]: spends MS of CPU time in three functions, 70/20/10. */
#include "work.h"

#ifdef LINKED
#include <profd.h>
#endif

#define TENTH_NS (2300 * 1000ull)

FRAME void seventy(void)
{
    work_spin_ns(7 * TENTH_NS);
}

FRAME void twenty(void)
{
    work_spin_ns(2 * TENTH_NS);
}

FRAME void ten(void)
{
    work_spin_ns(TENTH_NS);
}

FRAME void split(uint64_t cpu_ns)
{
    for (uint64_t done_ns = 0; done_ns < cpu_ns; done_ns += 10 * TENTH_NS) {
        seventy();
        twenty();
        ten();
    }
}

int main(int argc, char **argv)
{
#ifdef LINKED
    if (profd_start(NULL) < 0) {
        fprintf(stderr, "%s\n", profd_error());
        return 3;
    }
#endif
    if (argc > 2)
        work_await_go();
    split(strtoull(argc > 1 ? argv[1] : "1000", NULL, 10) * WORK_MS);
#ifdef LINKED
    profd_stop();
#endif
    work_say("done");
    return 0;
}
