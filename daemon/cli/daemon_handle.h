/* The daemon that a command uses: the one that is running, or one inside this process. */
#ifndef PROFD_CLI_DAEMON_HANDLE_H
#define PROFD_CLI_DAEMON_HANDLE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "daemon/base/error.h"
#include "daemon/store/record.h"

struct daemon_handle;

enum daemon_mode {
    /* Only a daemon that is running; -ENOENT if there is none. */
    DAEMON_EXISTING,
    /* Else one in this process, on the usual socket and with HTTP. */
    DAEMON_SERVING,
    /*
     * For -o and stat: else one in this process, on a socket of its own and with no HTTP. It
     * never relies on a daemon inside another command, which may end first.
     */
    DAEMON_STORING,
};

/*
 * A daemon in this process runs on threads that block every signal. It leaves dispositions, the
 * caller's mask, limits and the environment alone, and all its descriptors are CLOEXEC.
 */
int daemon_open(enum daemon_mode mode, struct daemon_handle **daemon, struct error *error);

/*
 * Has the running daemon, if there is one, store what it has been sent. So a command that follows a
 * preloaded program finds all of it. Gives up within a second or two.
 */
void daemon_settle(void);

/* A daemon in this process first stores all that it was sent. Takes NULL. */
void daemon_close(struct daemon_handle *daemon);

/* Where to stream, and what PROFD_SOCKET must be for children. Absolute. */
const char *daemon_socket_path(const struct daemon_handle *daemon);

/* The daemon's data folder, which an export after daemon_wait must read. */
const char *daemon_data_folder(const struct daemon_handle *daemon);

struct daemon_figures {
    bool live;
    uint64_t figures[STORE_QUALITY_COUNT]; /* by enum store_figure */
    char trouble[256];                     /* why the disk refused part of it, or "" */
};

/* As of the last 100 ms or so. -ENOENT before the first hello has arrived. */
int daemon_figures(struct daemon_handle *daemon, const char *id, struct daemon_figures *figures,
                   struct error *error);

/*
 * Call it after closing the sampler's connection. Returns once the recording has ended and is on
 * disk, binaries included. If other samplers (preloaded children) keep it live for patience_ms,
 * it returns then, with `live` set and what has come so far on disk.
 */
int daemon_wait(struct daemon_handle *daemon, const char *id, unsigned patience_ms,
                struct daemon_figures *figures, struct error *error);

/* The link to the whole recording in the viewer, or NULL if the daemon has no HTTP. */
char *daemon_viewer_url_new(const struct daemon_handle *daemon, const char *id);

/* The daemon's own page, which ends with a slash, or NULL if it has no HTTP. */
const char *daemon_page_url(const struct daemon_handle *daemon);

/* The viewer that the daemon's links lead to. */
const char *daemon_viewer(const struct daemon_handle *daemon);

/* {ID: why the disk refuses it}, or NULL. */
json_t *daemon_troubles_new(const struct daemon_handle *daemon);

/*
 * If the daemon is inside this process and has HTTP: says so, with the hint, and returns after
 * SIGINT, SIGTERM, SIGHUP or the end of the terminal, once other commands that record through it
 * have ended. Otherwise returns at once. With a NULL hint it only waits for those commands.
 * It blocks those signals in the calling thread.
 */
void daemon_serve_until_interrupted(struct daemon_handle *daemon, const char *hint);

#endif
