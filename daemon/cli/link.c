/* A command's link to a daemon: the one that is running, or one inside this process. */
#include "daemon/cli/link.h"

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

struct link {
    struct cli_places places;
    json_t *status;        /* the daemon's */
    struct server *server; /* if it is in this process */
    pthread_t thread;
};

static int ask_plainly(const struct link *link, const char *what, json_t **reply,
                       struct error *error)
{
    return ask_daemon(link->places.socket, json_pack("{s:s}", "ask", what), ANSWER_MS, reply,
                      error);
}

static const char *status_text(const struct link *link, const char *key)
{
    return json_string_value(json_object_get(link->status, key));
}

static void *run_server(void *server)
{
    pthread_setname_np(pthread_self(), "profd-daemon");
    serve_run(server);
    return NULL;
}

static int host(struct link *link, bool is_private, struct error *error)
{
    struct serve_options options = cli_serve_options(&link->places);
    sigset_t all, before;

    /* It deletes nothing: the limits are those that the user gives `profd serve`. */
    options.hosted = true;
    options.private_socket = is_private;
    options.http = !is_private;
    int status = serve_open(&options, &link->server, error);
    if (status < 0)
        return status;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    status = -pthread_create(&link->thread, NULL, run_server, link->server);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0)
        return ask_plainly(link, "status", &link->status, error);
    serve_close(link->server);
    link->server = NULL;
    return error_set(error, status, "cannot start a thread: %s; raise 'ulimit -u'",
                     strerror(-status));
}

/* Beside the usual socket, under a name that is no longer than "socket". */
static int host_privately(struct link *link, struct error *error)
{
    char *usual = link->places.socket;
    int folder_length = (int)(strrchr(usual, '/') - usual), status = -EADDRINUSE;

    link->places.socket = NULL;
    json_decref(link->status);
    link->status = NULL;
    for (unsigned i = 0; i < RETRIES && status == -EADDRINUSE; i++) {
        free(link->places.socket);
        link->places.socket =
            memory_printf("%.*s/%06x", folder_length, usual, (unsigned)getpid() + i);
        status = host(link, true, error);
    }
    free(usual);
    return status;
}

static int find_or_host(struct link *link, enum link_mode mode, struct error *error)
{
    int status = ask_plainly(link, "status", &link->status, error);
    bool absent = status == -ECONNREFUSED || status == -ECONNRESET;

    if (mode == LINK_EXISTING)
        return status == -ECONNREFUSED ? -ENOENT : status;
    if (mode == LINK_STORING && (absent || json_is_true(json_object_get(link->status, "hosted"))))
        return host_privately(link, error);
    return absent ? host(link, false, error) : status;
}

int link_open(enum link_mode mode, struct link **result, struct error *error)
{
    struct link *link = memory_new(sizeof *link);
    int status = cli_places_find(&link->places, NULL, error);

    /* Another daemon that has the lock and does not answer is just starting or ending. */
    for (int i = 0; status == 0 || (status == -EADDRINUSE && i < RETRIES); i++) {
        status = find_or_host(link, mode, error);
        if (status != -EADDRINUSE)
            break;
        usleep(RETRY_MS * 1000);
    }
    if (status == 0 && !(status_text(link, "data") && status_text(link, "viewer")))
        status = error_set(error, -EPROTO, "what listens on %s is not profd; check PROFD_SOCKET",
                           link->places.socket);
    if (status < 0)
        link_close(link);
    *result = status < 0 ? NULL : link;
    return status;
}

void link_settle(void)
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

void link_close(struct link *link)
{
    if (!link)
        return;
    if (link->server) {
        serve_stop(link->server);
        pthread_join(link->thread, NULL);
        serve_close(link->server);
    }
    json_decref(link->status);
    cli_places_free(&link->places);
    free(link);
}

const char *link_socket_path(const struct link *link)
{
    return link->places.socket;
}

const char *link_data_folder(const struct link *link)
{
    return link->server ? link->places.data : status_text(link, "data");
}

const char *link_page_url(const struct link *link)
{
    return status_text(link, "page");
}

const char *link_viewer(const struct link *link)
{
    return status_text(link, "viewer");
}

json_t *link_troubles_new(const struct link *link)
{
    struct error error;
    json_t *troubles;
    ask_plainly(link, "troubles", &troubles, &error);
    return troubles;
}

static int ask_figures(struct link *link, json_t *request, int timeout_ms,
                       struct link_figures *figures, struct error *error)
{
    json_t *reply;
    int status = ask_daemon(link->places.socket, request, timeout_ms, &reply, error);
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

int link_figures(struct link *link, const char *id, struct link_figures *figures,
                 struct error *error)
{
    return ask_figures(link, json_pack("{s:s,s:s}", "ask", "figures", "id", id), FIGURES_MS,
                       figures, error);
}

/* With nobody to ask, the recording's own files show when it has ended. */
static bool watch_for_end(const struct link *link, const char *id, struct link_figures *figures)
{
    struct store_meta meta;
    struct error error;
    bool found = false;

    for (int i = 0; i < RETRIES && (!found || figures->live); i++) {
        usleep(RETRY_MS * 1000);
        found = store_recording_load(link_data_folder(link), id, &meta, &error) == 0;
        figures->live = meta.live;
        store_meta_free(&meta);
    }
    snprintf(figures->trouble, sizeof figures->trouble,
             "the socket %s went away, so programs that started after that could send nothing of "
             "their own, such as zones",
             link->places.socket);
    return found;
}

int link_wait(struct link *link, const char *id, unsigned patience_ms, struct link_figures *figures,
              struct error *error)
{
    json_t *request =
        json_pack("{s:s,s:s,s:I}", "ask", "wait", "id", id, "patience_ms", (json_int_t)patience_ms);
    int status = ask_figures(link, request, STORING_MS + (int)(patience_ms % (INT32_MAX / 2)),
                             figures, error);
    bool is_out_of_reach = status == -ECONNREFUSED || status == -ENOENT || status == -EPERM;
    return is_out_of_reach && watch_for_end(link, id, figures) ? 0 : status;
}

char *link_viewer_url_new(const struct link *link, const char *id)
{
    const char *page = link_page_url(link);
    if (!page)
        return NULL;
    char *profile = urls_profile_new(page, id, NULL, EXPORT_GECKO);
    char *url = urls_in_viewer_new(link_viewer(link), page, profile);
    free(profile);
    return url;
}

static bool others_are_recording(const struct link *link)
{
    struct error error;
    json_t *status;

    ask_plainly(link, "status", &status, &error);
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

void link_serve_until_interrupted(struct link *link, const char *hint)
{
    sigset_t endings;

    if (!link->server || !link_page_url(link))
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
                link_page_url(link));
        await_signal(signals, terminal_descriptor(), -1);
    }
    if (others_are_recording(link)) {
        cli_say(
            "another command is recording through this one; waiting for it (Ctrl-C again to stop)");
        while (!await_signal(signals, -1, LOOK_AGAIN_MS) && others_are_recording(link))
            continue;
        /* It still has its last question to ask. */
        await_signal(signals, -1, LOOK_AGAIN_MS);
    }
    close(signals);
}
