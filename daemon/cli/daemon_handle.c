/* The daemon that a command uses: the one that is running, or one inside this process. */
#include "daemon/cli/daemon_handle.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "daemon/cli/ask.h"
#include "daemon/cli/message.h"
#include "daemon/cli/places.h"
#include "daemon/cli/terminal.h"
#include "daemon/serve/urls.h"
#include "daemon/store/catalog.h"

enum {
    ANSWER_MS = 5000,
    FIGURES_MS = 200, /* a progress line must not hold up its command */
    SETTLING_MS = 1000,
    STORING_MS = 120000,
    RETRY_MS = 20,
    RETRIES = 250,
    LOOK_AGAIN_MS = 100,
};

struct daemon_handle {
    struct cli_places places;
    json_t *status;        /* the daemon's */
    struct server *server; /* if it is in this process */
    pthread_t thread;
};

static int ask_plainly(const struct daemon_handle *daemon, const char *what, json_t **reply,
                       struct error *error)
{
    return ask_daemon(daemon->places.socket, json_pack("{s:s}", "ask", what), ANSWER_MS, reply,
                      error);
}

static const char *status_text(const struct daemon_handle *daemon, const char *key)
{
    return json_string_value(json_object_get(daemon->status, key));
}

static void *run_server(void *server)
{
    pthread_setname_np(pthread_self(), "profd-daemon");
    serve_run(server);
    return NULL;
}

static int host(struct daemon_handle *daemon, bool is_private, struct error *error)
{
    struct serve_options options = cli_serve_options(&daemon->places);
    sigset_t all, before;

    /* It deletes nothing: the limits are those that the user gives `profd serve`. */
    options.hosted = true;
    options.private_socket = is_private;
    options.http = !is_private;
    int status = serve_open(&options, &daemon->server, error);
    if (status < 0)
        return status;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    status = -pthread_create(&daemon->thread, NULL, run_server, daemon->server);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0)
        return ask_plainly(daemon, "status", &daemon->status, error);
    serve_close(daemon->server);
    daemon->server = NULL;
    return error_set(error, status, "cannot start a thread: %s; raise 'ulimit -u'",
                     strerror(-status));
}

/* Beside the usual socket, under a name that is no longer than "socket". */
static int host_privately(struct daemon_handle *daemon, struct error *error)
{
    char *usual = daemon->places.socket;
    int folder_length = (int)(strrchr(usual, '/') - usual), status = -EADDRINUSE;

    daemon->places.socket = NULL;
    json_decref(daemon->status);
    daemon->status = NULL;
    for (unsigned i = 0; i < RETRIES && status == -EADDRINUSE; i++) {
        free(daemon->places.socket);
        daemon->places.socket =
            memory_printf("%.*s/%06x", folder_length, usual, (unsigned)getpid() + i);
        status = host(daemon, true, error);
    }
    free(usual);
    return status;
}

static int find_or_host(struct daemon_handle *daemon, enum daemon_mode mode, struct error *error)
{
    int status = ask_plainly(daemon, "status", &daemon->status, error);
    bool absent = status == -ECONNREFUSED || status == -ECONNRESET;

    if (mode == DAEMON_EXISTING)
        return status == -ECONNREFUSED ? -ENOENT : status;
    if (mode == DAEMON_STORING &&
        (absent || json_is_true(json_object_get(daemon->status, "hosted"))))
        return host_privately(daemon, error);
    return absent ? host(daemon, false, error) : status;
}

int daemon_open(enum daemon_mode mode, struct daemon_handle **result, struct error *error)
{
    struct daemon_handle *daemon = memory_new(sizeof *daemon);
    int status = cli_places_find(&daemon->places, NULL, error);

    /* Another daemon that has the lock and does not answer is just starting or ending. */
    for (int i = 0; status == 0 || (status == -EADDRINUSE && i < RETRIES); i++) {
        status = find_or_host(daemon, mode, error);
        if (status != -EADDRINUSE)
            break;
        usleep(RETRY_MS * 1000);
    }
    if (status == 0 && !(status_text(daemon, "data") && status_text(daemon, "viewer")))
        status = error_set(error, -EPROTO, "what listens on %s is not profd; check PROFD_SOCKET",
                           daemon->places.socket);
    if (status < 0)
        daemon_close(daemon);
    *result = status < 0 ? NULL : daemon;
    return status;
}

void daemon_settle(void)
{
    struct cli_places places;
    struct error error;
    json_t *reply;

    if (cli_places_find(&places, NULL, &error) < 0)
        return;
    ask_daemon(places.socket, json_pack("{s:s,s:i}", "ask", "settle", "patience_ms", SETTLING_MS),
               2 * SETTLING_MS, &reply, &error);
    json_decref(reply);
    cli_places_free(&places);
}

void daemon_close(struct daemon_handle *daemon)
{
    if (!daemon)
        return;
    if (daemon->server) {
        serve_stop(daemon->server);
        pthread_join(daemon->thread, NULL);
        serve_close(daemon->server);
    }
    json_decref(daemon->status);
    cli_places_free(&daemon->places);
    free(daemon);
}

const char *daemon_socket_path(const struct daemon_handle *daemon)
{
    return daemon->places.socket;
}

const char *daemon_data_folder(const struct daemon_handle *daemon)
{
    return daemon->server ? daemon->places.data : status_text(daemon, "data");
}

const char *daemon_page_url(const struct daemon_handle *daemon)
{
    return status_text(daemon, "page");
}

const char *daemon_viewer(const struct daemon_handle *daemon)
{
    return status_text(daemon, "viewer");
}

json_t *daemon_troubles_new(const struct daemon_handle *daemon)
{
    struct error error;
    json_t *troubles;
    ask_plainly(daemon, "troubles", &troubles, &error);
    return troubles;
}

static int ask_figures(struct daemon_handle *daemon, json_t *request, int timeout_ms,
                       struct daemon_figures *figures, struct error *error)
{
    json_t *reply;
    int status = ask_daemon(daemon->places.socket, request, timeout_ms, &reply, error);
    if (status < 0)
        return status;

    const char *trouble = json_string_value(json_object_get(reply, "trouble"));
    json_t *numbers = json_object_get(reply, "figures");
    figures->live = json_is_true(json_object_get(reply, "live"));
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        figures->figures[i] = (uint64_t)json_integer_value(json_array_get(numbers, i));
    snprintf(figures->trouble, sizeof figures->trouble, "%s", trouble ? trouble : "");
    json_decref(reply);
    return 0;
}

int daemon_figures(struct daemon_handle *daemon, const char *id, struct daemon_figures *figures,
                   struct error *error)
{
    return ask_figures(daemon, json_pack("{s:s,s:s}", "ask", "figures", "id", id), FIGURES_MS,
                       figures, error);
}

/* With nobody to ask, the recording's own files show when it has ended. */
static bool watch_for_end(const struct daemon_handle *daemon, const char *id,
                          struct daemon_figures *figures)
{
    struct store_meta meta;
    struct error error;
    bool found = false;

    for (int i = 0; i < RETRIES && (!found || figures->live); i++) {
        usleep(RETRY_MS * 1000);
        found = store_recording_load(daemon_data_folder(daemon), id, &meta, &error) == 0;
        figures->live = meta.live;
        store_meta_free(&meta);
    }
    snprintf(figures->trouble, sizeof figures->trouble,
             "the socket %s went away, so programs that started after that could send nothing of "
             "their own, such as zones",
             daemon->places.socket);
    return found;
}

int daemon_wait(struct daemon_handle *daemon, const char *id, unsigned patience_ms,
                struct daemon_figures *figures, struct error *error)
{
    json_t *request =
        json_pack("{s:s,s:s,s:I}", "ask", "wait", "id", id, "patience_ms", (json_int_t)patience_ms);
    int status = ask_figures(daemon, request, STORING_MS + (int)(patience_ms % (INT32_MAX / 2)),
                             figures, error);
    bool is_out_of_reach = status == -ECONNREFUSED || status == -ENOENT || status == -EPERM;
    return is_out_of_reach && watch_for_end(daemon, id, figures) ? 0 : status;
}

char *daemon_viewer_url_new(const struct daemon_handle *daemon, const char *id)
{
    const char *page = daemon_page_url(daemon);
    if (!page)
        return NULL;
    char *profile = urls_profile_new(page, id, NULL, "");
    char *url = urls_in_viewer_new(daemon_viewer(daemon), page, profile);
    free(profile);
    return url;
}

static bool others_are_recording(const struct daemon_handle *daemon)
{
    struct error error;
    json_t *status;

    ask_plainly(daemon, "status", &status, &error);
    bool any = json_integer_value(json_object_get(status, "kept_live")) > 0;
    json_decref(status);
    return any;
}

static bool await_signal(int signals, int terminal, int timeout_ms)
{
    struct pollfd news[] = {{signals, POLLIN, 0}, {terminal, 0, 0}};
    struct signalfd_siginfo caught;

    while (poll(news, COUNT_OF(news), timeout_ms) < 0 && errno == EINTR)
        continue;
    return read(signals, &caught, sizeof caught) > 0;
}

void daemon_serve_until_interrupted(struct daemon_handle *daemon, const char *hint)
{
    sigset_t endings;

    if (!daemon->server || !daemon_page_url(daemon))
        return;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    int signals = signalfd(-1, &endings, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals < 0)
        return;
    if (hint) {
        fflush(stdout);
        cli_say("serving until Ctrl-C%s; the list of recordings is at %s", hint,
                daemon_page_url(daemon));
        await_signal(signals, terminal_descriptor(), -1);
    }
    if (others_are_recording(daemon)) {
        cli_say(
            "another command is recording through this one; waiting for it (Ctrl-C again to stop)");
        while (!await_signal(signals, -1, LOOK_AGAIN_MS) && others_are_recording(daemon))
            continue;
        /* It still has its last question to ask. */
        await_signal(signals, -1, LOOK_AGAIN_MS);
    }
    close(signals);
}
