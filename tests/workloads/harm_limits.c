/* Hosts that use nearly all that their limits allow, or give up being root. */
#include <grp.h>
#include <locale.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harm.h"

/* The whole address space counts against the limit, which is 8 MiB on most systems. */
static void locks_its_memory(char **arguments)
{
    struct rlimit limit;

    (void)arguments;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    limit.rlim_cur = 8 << 20;
    WORK_CHECK(setrlimit(RLIMIT_MEMLOCK, &limit) == 0);
    host_work(HARM_WORK_MS / 2);
    WORK_CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
    host_work(HARM_WORK_MS / 2);
    harm_say_unharmed();
}

static void *work_in_thread(void *unused)
{
    host_work(HARM_WORK_MS / 2);
    return unused;
}

/* maps MIB: takes so much address space, and a thread's stack. */
static void maps(char **arguments)
{
    size_t size = harm_number(arguments[0]) << 20;

    /* In such a locale more of the C library allocates, which gives a thread an arena. */
    WORK_CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
    host_work(HARM_WORK_MS / 2);
    WORK_CHECK(mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    pthread_join(work_thread(work_in_thread, NULL), NULL);
    harm_say_unharmed();
}

/* becomes ID: as a service that root starts does. It then waits for its input to end. */
static void becomes_another_user(char **arguments)
{
    unsigned id = (unsigned)harm_number(arguments[0]);

    host_work(HARM_WORK_MS / 2);
    WORK_CHECK(setgroups(0, NULL) == 0 && setgid(id) == 0 && setuid(id) == 0);
    work_await_go();
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"mlockall", locks_its_memory},
        {"maps", maps},
        {"becomes", becomes_another_user},
        {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
