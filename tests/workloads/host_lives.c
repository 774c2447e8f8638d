/* Hosts whose processes and threads come and go in every way. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "work.h"

FRAME void host_work(int ms)
{
    work_spin(ms);
}

FRAME void child_work(void)
{
    work_spin(150);
}

static void reap(pid_t pid)
{
    int status;
    WORK_CHECK(waitpid(pid, &status, 0) == pid && status == 0);
}

static void child(char **arguments)
{
    (void)arguments;
    child_work();
}

static char *const child_command[] = {"/proc/self/exe", "child", NULL};

/* Three workers that never exec, one child by vfork, one by posix_spawn; then it execs itself. */
static void family(char **arguments)
{
    pid_t pids[5];

    (void)arguments;
    for (int i = 0; i < 3; i++) {
        if ((pids[i] = fork()) == 0) {
            child_work();
            _exit(0);
        }
    }
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    pid_t borrowed = vfork();
    if (borrowed == 0) {
        execv(child_command[0], child_command);
        _exit(1);
    }
    pids[3] = borrowed;
    WORK_CHECK(posix_spawn(&pids[4], child_command[0], NULL, NULL, child_command, environ) == 0);
    for (int i = 0; i < 5; i++)
        reap(pids[i]);
    host_work(150);
    execv(child_command[0], child_command);
}

/* The workers are there before anyone attaches. */
static void prefork(char **arguments)
{
    int go[2];
    char byte;

    (void)arguments;
    WORK_CHECK(pipe(go) == 0);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            close(go[1]);
            WORK_CHECK(read(go[0], &byte, 1) == 0);
            child_work();
            _exit(0);
        }
    }
    work_await_go();
    close(go[1]);
    while (wait(NULL) > 0)
        continue;
}

static void closes_everything(char **arguments)
{
    (void)arguments;
    WORK_CHECK(open("/dev/null", O_RDONLY) == 3);
    for (int i = 0; i < 3; i++) {
        closefrom(3);
        host_work(100);
    }
    WORK_CHECK(open("/dev/null", O_RDONLY) == 3);
    puts("unharmed");
}

/* What a change of user does to a process: every thread is signalled, and it is not dumpable. */
static void drops_privileges(char **arguments)
{
    (void)arguments;
    host_work(100);
    WORK_CHECK(setresgid(getgid(), getgid(), getgid()) == 0 &&
               setresuid(getuid(), getuid(), getuid()) == 0);
    WORK_CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    host_work(200);
    work_sleep_ns(100 * WORK_MS);
    puts("unharmed");
}

static void enters_a_user_namespace(char **arguments)
{
    (void)arguments;
    host_work(100);
    WORK_CHECK(unshare(CLONE_NEWUSER) == 0);
    host_work(200);
    puts("unharmed");
}

static void *outlive_main(void *unused)
{
    host_work(300);
    puts("unharmed");
    return unused;
}

static void ends_with_pthread_exit(char **arguments)
{
    (void)arguments;
    work_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

static void *live_briefly(void *total_ns)
{
    work_spin_ns(WORK_MS / 2);
    *(uint64_t *)total_ns += work_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void short_threads(char **arguments)
{
    uint64_t total_ns = 0;
    (void)arguments;
    for (int i = 0; i < 3000; i++)
        pthread_join(work_thread(live_briefly, &total_ns), NULL);
    printf("%.1f\n", (double)total_ns / 1e6);
}

static void *take_name_late(void *name)
{
    host_work(50);
    prctl(PR_SET_NAME, name);
    host_work(100);
    return NULL;
}

static void names(char **arguments)
{
    for (; *arguments; arguments++)
        pthread_join(work_thread(take_name_late, *arguments), NULL);
}

static void *doze(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* sleepers COUNT MS */
static void sleepers(char **arguments)
{
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i--)
        work_thread(doze, NULL);
    work_await_go();
    host_work((int)strtol(arguments[1], NULL, 10));
}

static void grows(char **arguments)
{
    enum {
        SIZE = 64 << 20
    };
    static volatile char memory[SIZE];
    (void)arguments;
    host_work(150);
    for (size_t at = 0; at < SIZE; at += 4096)
        memory[at] = (char)(memory[at] + 1);
    host_work(150);
}

/* crashes SIGNAL MS */
static void crashes(char **arguments)
{
    host_work((int)strtol(arguments[1], NULL, 10));
    raise((int)strtol(arguments[0], NULL, 10));
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"child", child},
        {"family", family},
        {"prefork", prefork},
        {"closes", closes_everything},
        {"drops", drops_privileges},
        {"unshares", enters_a_user_namespace},
        {"pthread_exit", ends_with_pthread_exit},
        {"short", short_threads},
        {"names", names},
        {"sleepers", sleepers},
        {"grows", grows},
        {"crashes", crashes},
        {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
