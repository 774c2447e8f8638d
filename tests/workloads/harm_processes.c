/* Hosts that count on having no threads but their own, or that outlive their first. */
#include <dirent.h>
#include <dlfcn.h>
#include <signal.h>

#include "harm.h"

static void works(char **arguments)
{
    (void)arguments;
    host_work(HARM_WORK_MS);
    harm_say_unharmed();
}

static void print_thread_count(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    WORK_CHECK(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    printf("threads: %d\n", count);
    fflush(stdout);
}

static void counts_threads(char **arguments)
{
    (void)arguments;
    pid_t child = fork();
    host_work(HARM_WORK_MS / 2);
    if (child)
        harm_reap(child);
    print_thread_count();
}

/* The child has this thread alone, and so ends when it returns. */
static void *fork_and_return(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        host_work(HARM_WORK_MS);
    else
        harm_reap(child);
    return unused;
}

static void forks_from_a_thread(char **arguments)
{
    (void)arguments;
    pthread_join(work_thread(fork_and_return, NULL), NULL);
    harm_say_unharmed();
}

static volatile sig_atomic_t forks;

static void fork_in_handler(int number)
{
    (void)number;
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    forks++;
}

/* Once a process has a second thread, fork waits for the lock that the interrupted malloc holds. */
static void forks_in_a_handler(char **arguments)
{
    WORK_CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_in_handler}, NULL) == 0);
    for (int round = 0; round < 20; round++) {
        ualarm(1000, 0);
        while (forks == round) {
            void *volatile block = malloc(5000);
            free(block);
        }
    }
    works(arguments);
}

/* execs COUNT: works 2 ms in each life, and at last writes its CPU time, in ms, to ./cpu. */
static void execs_itself(char **arguments)
{
    unsigned long left = harm_number(arguments[0]);
    char next[24];

    host_work(2);
    if (left) {
        snprintf(next, sizeof next, "%lu", left - 1);
        execl("/proc/self/exe", "harm_processes", "execs", next, NULL);
    }
    FILE *file = fopen("cpu", "w");
    WORK_CHECK(!left && file);
    fprintf(file, "%.1f\n", (double)work_clock_ns(CLOCK_THREAD_CPUTIME_ID) / WORK_MS);
    fclose(file);
    harm_say_unharmed();
}

static void *exec_from_thread(void *unused)
{
    execl("/proc/self/exe", "harm_processes", "works", NULL);
    return unused;
}

/* The kernel ends the other threads, and gives this one the id of the first. */
static void execs_from_a_thread(char **arguments)
{
    (void)arguments;
    pthread_join(work_thread(exec_from_thread, NULL), NULL);
}

static void *spin_for_ever(void *unused)
{
    for (;;)
        work_spin(1);
    return unused;
}

/* execs_among_threads COUNT: each exec waits for the end of threads that are running. */
static void execs_among_threads(char **arguments)
{
    unsigned long left = harm_number(arguments[0]);
    char next[24];

    if (!left) {
        works(arguments);
        return;
    }
    for (int i = 0; i < 3; i++)
        work_thread(spin_for_ever, NULL);
    work_spin(1);
    snprintf(next, sizeof next, "%lu", left - 1);
    execl("/proc/self/exe", "harm_processes", "execs_among_threads", next, NULL);
}

static void *fork_while_cancelled(void *status)
{
    pthread_cancel(pthread_self());
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    waitpid(child, status, 0);
    return NULL;
}

/* With a block that a heap profile is sure to sample, and so to follow into the child. */
static void forks_with_cancel_pending(char **arguments)
{
    void *volatile block = malloc(1 << 20);
    int status = 0;

    pthread_join(work_thread(fork_while_cancelled, &status), NULL);
    free(block);
    WORK_CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    works(arguments);
}

static pthread_t main_thread;

FRAME void nap_after_main(void)
{
    work_sleep_ns(100 * WORK_MS);
}

static void *work_late(void *plugin)
{
    void (*run)(int) = dlsym(dlopen(plugin, RTLD_NOW), "plugin_entry");

    WORK_CHECK(run);
    run(HARM_WORK_MS);
    nap_after_main();
    return NULL;
}

static void *outlive_main(void *context)
{
    char **arguments = context;

    pthread_join(main_thread, NULL);
    if (arguments[1])
        work_await_go();
    pthread_join(work_thread(work_late, arguments[0]), NULL);
    harm_say_unharmed();
    return NULL;
}

/* main_ends PLUGIN [wait]: then /proc/PID/maps is empty, and /proc/PID/exe leads nowhere. */
static void main_ends_first(char **arguments)
{
    main_thread = pthread_self();
    work_thread(outlive_main, arguments);
    pthread_exit(NULL);
}

FRAME void wait_as_orphan(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct timespec until;

    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec++;
    pthread_mutex_lock(&mutex);
    pthread_mutex_timedlock(&mutex, &until);
}

/* A daemon's double fork. The first process stays until the orphan has ended. */
static void leaves_an_orphan(char **arguments)
{
    int ends[2];
    char byte;

    (void)arguments;
    WORK_CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        pid_t parent = getpid();
        if (fork() == 0) {
            while (getppid() == parent)
                work_sleep_ns(WORK_MS);
            host_work(HARM_WORK_MS);
            wait_as_orphan();
        }
        _exit(0);
    }
    close(ends[1]);
    harm_reap(child);
    WORK_CHECK(read(ends[0], &byte, 1) == 0);
    harm_say_unharmed();
}

/* For each line of input it works, and then says how often it has. */
static void works_on_request(char **arguments)
{
    char line[64];

    (void)arguments;
    printf("pid %d, parent %d\n", getpid(), getppid());
    fflush(stdout);
    for (int round = 1; fgets(line, sizeof line, stdin); round++) {
        host_work(harm_number(line));
        printf("round %d\n", round);
        fflush(stdout);
    }
    harm_say_unharmed();
}

int main(int argc, char **argv)
{
    static const struct work_case cases[] = {
        {"works", works},
        {"counts_threads", counts_threads},
        {"forks_from_thread", forks_from_a_thread},
        {"forks_in_handler", forks_in_a_handler},
        {"forks_cancelled", forks_with_cancel_pending},
        {"execs", execs_itself},
        {"execs_from_thread", execs_from_a_thread},
        {"execs_among_threads", execs_among_threads},
        {"main_ends", main_ends_first},
        {"orphan", leaves_an_orphan},
        {"on_request", works_on_request},
        {0},
    };
    (void)argc;
    return work_main(argv, cases);
}
