/* Has runtimes name their generated code, and clears up the files that it takes. */
#include "daemon/cli/runtime_names.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/os/proc.h"
#include "daemon/base/clock.h"

#define JCMD_PATIENCE_NS (20 * CLOCK_SECOND)

/* Ours come first in a list of options, so that the user's own overrule them. */
static const struct {
    const char *name, *value;
    bool is_list;
} settings[] = {
    /* Plain --perf-basic-prof would leave a log in the working folder too. */
    {"NODE_OPTIONS", "--perf-basic-prof-only-functions --interpreted-frames-native-stack", true},
    {"JAVA_TOOL_OPTIONS",
     "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
     "-XX:+PreserveFramePointer",
     true},
    {"ENABLE_JITPROFILING", "1", false},
    {"DOTNET_PerfMapEnabled", "3", false},
    {"DOTNET_EnableWriteXorExecute", "0", false},
};

int runtime_names_set(struct runtime_names *names, struct child_variables *variables,
                      struct error *error)
{
    /* A jitdump is mapped as code, and /tmp is where runtimes put their perf maps in any case. */
    char folder[] = "/tmp/profd-jit-XXXXXX";

    if (!names->folder && !mkdtemp(folder))
        return error_set(error, -errno, "--runtime-names needs a folder in /tmp: %m");
    if (!names->folder)
        names->folder = memory_printf("%s", folder);
    if (!getenv("JITDUMPDIR"))
        vec_push(variables, memory_printf("JITDUMPDIR=%s", names->folder));
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *users = getenv(settings[i].name);
        if (!users || settings[i].is_list)
            vec_push(variables, memory_printf("%s=%s%s%s", settings[i].name, settings[i].value,
                                              users ? " " : "", users ?: ""));
    }
    return 0;
}

static void note_jvm(void *found, const struct os_mapping *mapping)
{
    *(bool *)found |= strstr(mapping->path, "/libjvm.so") != NULL;
}

bool runtime_names_is_jvm(pid_t pid)
{
    bool found = false;

    os_each_mapping(pid, note_jvm, &found);
    return found;
}

static int start_jcmd(pid_t jvm, pid_t *jcmd)
{
    char *pid = memory_printf("%d", jvm);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    int failure = posix_spawnp(jcmd, "jcmd", &actions, &attributes,
                               (char *[]){"jcmd", pid, "Compiler.perfmap", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(pid);
    return -failure;
}

static bool await_jcmd(pid_t jcmd, struct sampler *sampler)
{
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + JCMD_PATIENCE_NS;
    int status = -1;

    if (sampler)
        sampler_leave_out(sampler, jcmd);
    while (waitpid(jcmd, &status, WNOHANG) == 0) {
        if (clock_ns(CLOCK_MONOTONIC) > deadline_ns)
            kill(jcmd, SIGKILL);
        usleep((useconds_t)((sampler ? sampler_step(sampler) : 10 * CLOCK_MS) / 1000));
    }
    return status == 0;
}

/* The map is in the JVM's own /tmp, under the pid that it knows itself by. */
static char *map_path_new(pid_t pid)
{
    pid_t inner_pid = (pid_t)os_task_status(pid, pid, "\nNSpid:", 10);
    return inner_pid ? memory_printf("/proc/%d/root/tmp/perf-%d.map", pid, inner_pid)
                     : memory_printf("/tmp/perf-%d.map", pid);
}

/* jcmd calls with SIGQUIT, which would end a JVM that has no handler for it. */
static bool takes_calls(pid_t pid)
{
    return os_task_status(pid, pid, "\nSigCgt:", 16) & 1u << (SIGQUIT - 1);
}

int runtime_names_ask(struct runtime_names *names, pid_t pid, struct sampler *sampler,
                      struct error *error)
{
    char *map = map_path_new(pid);
    pid_t jcmd;
    int status = 0;

    if (access(map, F_OK) < 0)
        vec_push(&names->new_maps, pid);
    if (!takes_calls(pid))
        status = error_set(error, -EPERM,
                           "the JVM %d cannot be asked for its names; start it without -Xrs", pid);
    else if (start_jcmd(pid, &jcmd) < 0)
        status =
            error_set(error, -ENOENT,
                      "the JVM %d cannot be asked for its names without jcmd; install a JDK", pid);
    else if (!await_jcmd(jcmd, sampler) || access(map, F_OK) < 0)
        status = error_set(error, -EIO,
                           "the JVM %d gave no names; `jcmd %d Compiler.perfmap` says why, and "
                           "needs Java 17 or later",
                           pid, pid);
    free(map);
    return status;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about;
    (void)type;
    (void)place;
    return remove(path);
}

void runtime_names_clear_up(struct runtime_names *names)
{
    vec_each (pid, &names->new_maps) {
        char *map = map_path_new(*pid);
        unlink(map);
        free(map);
    }
    if (names->folder)
        nftw(names->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    vec_free(&names->new_maps);
    free(names->folder);
}
