/* A process that answers slow requests, one at a time. */
#include "daemon/serve/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/serve/slow_routes.h"
#include "daemon/serve/spool.h"
#include "daemon/store/catalog.h"

/* The arguments after the data folder. */
#define SYMBOLS "symbols="
#define SOURCE_MAP "source-map="
#define DEBUGINFOD "debuginfod"

enum {
    NICENESS = 5,
    LARGE_BLOCK_BYTES = 1 << 20,
};

static int spawn(char *const *arguments, int channel)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, channel, STDIN_FILENO);
    /* In a group of its own, it gets no signal that is meant for a command or from a terminal. */
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&pid, "/proc/self/exe", &files, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure ? -failure : pid;
}

int worker_spawn(const struct serve_options *options, int *channel)
{
    const struct symbolize_options *symbols = &options->symbols;
    VEC(char *) arguments = {0};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    vec_push(&arguments, memory_printf(WORKER_NAME));
    vec_push(&arguments, memory_printf("%s", options->data_folder));
    for (const char *const *folder = symbols->symbol_folders; folder && *folder; folder++)
        vec_push(&arguments, memory_printf(SYMBOLS "%s", *folder));
    for (const char *const *map = symbols->source_maps; map && *map; map++)
        vec_push(&arguments, memory_printf(SOURCE_MAP "%s", *map));
    if (symbols->debuginfod)
        vec_push(&arguments, memory_printf(DEBUGINFOD));
    vec_push(&arguments, NULL);

    int pid = spawn(arguments.items, ends[1]);
    close(ends[1]);
    if (pid < 0)
        close(ends[0]);
    *channel = ends[0];
    vec_each (argument, &arguments)
        free(*argument);
    vec_free(&arguments);
    return pid;
}

static struct symbolizer *symbolizer_from(char **arguments, struct binary_cache *cache)
{
    VEC(const char *) folders = {0}, maps = {0};
    struct symbolize_options options = {0};

    for (; *arguments; arguments++)
        if (strncmp(*arguments, SYMBOLS, strlen(SYMBOLS)) == 0)
            vec_push(&folders, *arguments + strlen(SYMBOLS));
        else if (strncmp(*arguments, SOURCE_MAP, strlen(SOURCE_MAP)) == 0)
            vec_push(&maps, *arguments + strlen(SOURCE_MAP));
        else
            options.debuginfod |= strcmp(*arguments, DEBUGINFOD) == 0;
    vec_push(&folders, NULL);
    vec_push(&maps, NULL);
    options.symbol_folders = folders.items;
    options.source_maps = maps.items;
    struct symbolizer *symbolizer = symbolizer_new(cache, &options);
    vec_free(&folders);
    vec_free(&maps);
    return symbolizer;
}

struct answer {
    struct slow_task task; /* first, since `stream` is given its address */
    struct spool spool;
    bool announced; /* the daemon has the spool */
};

static int report(struct answer *answer, bool done, bool broken)
{
    struct worker_report report = {answer->task.reply.head, answer->spool.size, done, broken};
    int fd = answer->announced ? -1 : answer->spool.fd;

    answer->announced = answer->spool.fd >= 0;
    return spool_send(STDIN_FILENO, &report, sizeof report, fd);
}

static int stream(void *task, const void *bytes, size_t size)
{
    struct answer *answer = task;
    return spool_write(&answer->spool, answer->task.data, bytes, size)
               ?: report(answer, false, false);
}

static void answer_request(struct slow_task task, struct spool body)
{
    struct answer answer = {.task = task, .spool.fd = -1};
    struct reply *reply = &answer.task.reply;
    struct stat file = {0};
    struct error error;

    body.size = body.fd >= 0 && fstat(body.fd, &file) == 0 ? (uint64_t)file.st_size : 0;
    char *text = memory_new(body.size + 1);
    answer.task.body = text;
    answer.task.body_size = spool_read(&body, 0, text, body.size) > 0 ? body.size : 0;
    spool_close(&body);
    reply->accepted = task.request.encoding;

    int status = slow_routes_answer(&answer.task, &error);
    if (status < 0 && !answer.announced) {
        spool_close(&answer.spool);
        reply_fail_with(reply, status, &error);
    }
    if (reply->content.count)
        status = spool_write(&answer.spool, NULL, reply->content.items, reply->content.count);
    report(&answer, true, status < 0);
    spool_close(&answer.spool);
    vec_free(&reply->content);
    free(text);
}

/* When the machine is short of CPU or of memory, ingest comes first. */
static void yield_to_daemon(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0) {
        dprintf(fd, "1000");
        close(fd);
    }
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int worker_main(char **arguments, void (*say)(const char *line))
{
    char *folder = store_binaries_folder_new(arguments[1]);
    struct binary_cache *cache = binary_cache_new(folder);
    struct slow_task task = {.data = arguments[1],
                             .symbolizer = symbolizer_from(arguments + 2, cache),
                             .say = say,
                             .stream = stream};

    prctl(PR_SET_NAME, WORKER_NAME);
    yield_to_daemon();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    /* Left to adapt, glibc would keep the memory of the largest export. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
    for (int body = -1; spool_receive(STDIN_FILENO, &task.request, sizeof task.request, &body) == 0;
         body = -1) {
        answer_request(task, (struct spool){.fd = body});
        malloc_trim(0);
    }
    symbolizer_free(task.symbolizer);
    binary_cache_free(cache);
    free(folder);
    return 0;
}
