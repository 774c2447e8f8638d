/* The one sampler. It takes a pid, and runs on whichever thread calls sampler_step. */
#ifndef PROFD_SAMPLER_SAMPLER_H
#define PROFD_SAMPLER_SAMPLER_H

#include <stdbool.h>

#include "client/os/socket.h"
#include "schema/wire.h"

/* The names of profd's own threads in a host, which no profile shows. */
#define SAMPLER_THREAD_NAME "profd-sampler"
#define SAMPLER_KEEPER_NAME "profd-keeper"

enum {
    SAMPLER_RATE_DEFAULT = 1000,
    SAMPLER_RATE_MAX = 10000,
    SAMPLER_STACK_DEFAULT = 16 << 10,
    SAMPLER_STACK_MIN = 512,
    SAMPLER_STACK_MAX = 64 << 10,
    SAMPLER_GLOBS_SIZE = 1024,
    SAMPLER_MESSAGE_SIZE = 320,
};

/* What to record, and where to. */
struct sampler_settings {
    char socket_path[OS_SOCKET_PATH_SIZE];
    char recording[WIRE_ID_SIZE];
    char name[WIRE_NAME_SIZE];
    char skip_globs[SAMPLER_GLOBS_SIZE]; /* separated by commas; a backslash escapes one */
    uint32_t rate_hz, stack_bytes;
    uint32_t engine; /* enum profd_engine */
    bool cpu_time, no_switches;
};

struct sampler_target {
    pid_t pid;
    enum wire_engine engine; /* PERF, TIMER (from inside only), POLL or NONE */
    bool inside;             /* the caller is a thread of the target */
    bool before_exec;        /* it is held back: recording starts with its next exec */
    pid_t own_tids[2];
};

struct sampler;

/* Connects and starts the engine. On failure, `message` has the cause and the fix. */
int sampler_open(const struct sampler_settings *settings, const struct sampler_target *target,
                 struct sampler **sampler, char message[SAMPLER_MESSAGE_SIZE]);

/* Does what is due, and returns the time until more will be. */
uint64_t sampler_step(struct sampler *sampler);

/* Sends everything up to now, as far as the socket takes it. */
void sampler_flush(struct sampler *sampler);

bool sampler_is_connected(const struct sampler *sampler);
bool sampler_has_threads(const struct sampler *sampler);
struct wire_quality sampler_quality(const struct sampler *sampler);

/* After the daemon has gone, tries to carry on with a new one. */
int sampler_reconnect(struct sampler *sampler);

/* Puts a sentence into the profile. With since_ns, it marks a gap from then until now. */
void sampler_note(struct sampler *sampler, uint64_t since_ns, const char *text);

/* Marks the time without a daemon, which was last there at since_ns. */
void sampler_note_gap(struct sampler *sampler, uint64_t since_ns);

/* Sends the rest and says goodbye. It waits for the daemon for patience_ns at the most. */
void sampler_finish(struct sampler *sampler, enum wire_ending ending, int code,
                    uint64_t patience_ns);
void sampler_free(struct sampler *sampler); /* takes NULL */

/* A new recording ID. */
void sampler_make_id(char id[WIRE_ID_SIZE]);

/* 0 if this user may open perf events on the process, with the kernel's time or without. */
int sampler_probe_perf(pid_t pid, bool with_kernel);

/* 0 if the stacks of the process's sleeping threads can be read. */
int sampler_probe_sleepers(pid_t pid);

/* The cause and the fix, for a failure of sampler_probe_perf. */
void sampler_explain_perf(int status, char message[SAMPLER_MESSAGE_SIZE]);

#endif
