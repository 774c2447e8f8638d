/* One recording of a command or a running process, from this process. */
#ifndef PROFD_CLI_CAPTURE_H
#define PROFD_CLI_CAPTURE_H

#include "client/sampler/sampler.h"
#include "daemon/cli/child.h"
#include "daemon/cli/command.h"
#include "daemon/cli/daemon_handle.h"
#include "daemon/cli/relay.h"
#include "daemon/cli/runtime_names.h"

struct capture_options {
    const char *rate, *engine, *name, *heap;
    uint64_t duration_ns, stack_bytes;
    struct cli_list skip_threads;
    bool cpu_time, no_switches, switches, no_waits, locks, itt, no_scripts, runtime_names;
};

extern const struct cli_option capture_option_table[];
#define CAPTURE_GROUP(type, field)                                                                 \
    {                                                                                              \
        "Capture", capture_option_table, offsetof(type, field)                                     \
    }

struct capture {
    const struct capture_options *options;
    struct sampler_settings settings; /* settings.recording is the ID */
    struct daemon_handle *daemon;
    struct sampler *sampler;
    enum wire_engine engine; /* of our own sampler */
    struct child_heritage heritage;
    struct child_variables variables; /* for the command; owned */
    pid_t pid;
    const pid_t *others; /* set before capture_process, as in sampler_target */
    int pidfd, signals;
    int client; /* a connection to the client inside the process, or -1 */
    bool adopts_orphans;
    bool calibrates; /* measure the machine's speed */
    bool quiet;      /* say nothing of the engine, and show no progress */
    struct relay relay;
    struct runtime_names runtime_names;
    bool is_child, has_ended;
    bool hung_up;     /* the terminal has gone */
    int stop_signal;  /* the last SIGINT, SIGTERM, SIGQUIT or SIGHUP that came; or 0 */
    bool interrupted; /* Ctrl-C ended the command, or came after it: the caller dies of it too */
    int exit_status;  /* of a child that has ended, as a shell gives it */
    uint64_t start_ns, end_ns;
    struct daemon_figures figures;
};

/*
 * In this order: capture_prepare; capture_command or capture_process; capture_follow;
 * capture_await; capture_close, which may come at any point after the first.
 */

/* Checks the options. Returns an exit status, after a message if it is not CLI_OK. */
int capture_prepare(struct capture *capture, const struct capture_options *options);

/* Whether the process is there, and ours to attach to. */
int capture_check_pid(pid_t pid, struct error *error);

/* Both borrow the daemon, and catch signals until capture_close. */
int capture_command(struct capture *capture, struct daemon_handle *daemon, char *const *arguments,
                    struct error *error);
int capture_process(struct capture *capture, struct daemon_handle *daemon, pid_t pid,
                    struct error *error);

/*
 * Samples until the target ends, the time is up or the terminal has gone, then waits for the store.
 * A signal goes on to a command, and stops the recording of any other process.
 */
int capture_follow(struct capture *capture, struct error *error);

/* Waits for a command that has outlived its recording, and returns its exit status. */
int capture_await(struct capture *capture);

void capture_close(struct capture *capture);

/* For the two ways to begin. */
void capture_begin(struct capture *capture, struct daemon_handle *daemon, const char *default_name);
int capture_open_sampler(struct capture *capture, enum wire_engine engine, bool before_exec,
                         struct error *error);
/* Points the zones of the target at this recording, as trace_invite does. */
int capture_invite(const struct capture *capture);
/* Says it on the terminal, and in the profile. */
__attribute__((format(printf, 2, 3))) void capture_tell(struct capture *capture, const char *format,
                                                        ...);

#endif
