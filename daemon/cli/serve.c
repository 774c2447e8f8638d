/* profd serve: the daemon, in the foreground. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/options.h"
#include "daemon/cli/places.h"

enum {
    ACTIVATED_SOCKET = 3, /* where systemd leaves it */
    POOL_BESIDE_INGEST = 2,
    INGEST_THREADS_MAX = 16,
    LARGE_BLOCK_BYTES = 1 << 20,
};

struct settings {
    uint64_t port;
    const char *listen_address, *token_file;
    struct cli_list allowed_hosts;
    struct retention_limits limits;
    uint64_t zone_trigger_ns, lock_trigger_ns, memory_trigger_bytes, pin_margin_ns;
    struct cli_symbols symbols;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option http_options[] = {
    {"port", 'p', CLI_COUNT, FIELD(port), "N", .most = UINT16_MAX,
     .help = "The HTTP port. 0, the default, takes the one used last, or else a free one"},
    {"listen", 0, CLI_TEXT, FIELD(listen_address), "ADDRESS",
     .help = "The IP address to listen on (default 127.0.0.1). HTTP is not encrypted"},
    {"token-file", 0, CLI_PATH, FIELD(token_file), "FILE",
     .help = "Read the token from this file, in place of the random one in the data folder"},
    {"allow-host", 0, CLI_LIST, FIELD(allowed_hosts), "NAME",
     .help = "Answer to this host name too (repeatable)"},
    {0},
};

static const struct cli_option retention_options[] = {
    {"retain", 0, CLI_DURATION, FIELD(limits.retain_ns), "TIME", .least = CLOCK_SECOND,
     .help = "Delete what is older than this, as in 10m (default: no limit)"},
    {"max-disk", 0, CLI_SIZE, FIELD(limits.max_disk_bytes), "SIZE", .least = 1 << 20,
     .help = "Delete the oldest data to stay under this, binaries included (default 2G)"},
    {"trigger-zone", 0, CLI_DURATION, FIELD(zone_trigger_ns), "TIME", .least = 1,
     .help = "A zone that lasts this long is a trigger"},
    {"trigger-lock", 0, CLI_DURATION, FIELD(lock_trigger_ns), "TIME", .least = 1,
     .help = "A lock wait that lasts this long is a trigger"},
    {"trigger-memory", 0, CLI_SIZE, FIELD(memory_trigger_bytes), "SIZE", .least = 1 << 20,
     .help = "A process whose resident memory or live heap passes this is a trigger"},
    {"trigger-keep", 0, CLI_DURATION, FIELD(pin_margin_ns), "TIME",
     .help = "How much a trigger pins on each side of its event (default 5s)"},
    {0},
};

static struct server *volatile running;

static void on_signal(int number)
{
    (void)number;
    int saved = errno;
    serve_stop(running);
    errno = saved;
}

/* A second Ctrl-C ends it at once. Under nohup, a hangup does not end it. */
static void handle_endings(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_RESETHAND};
    struct sigaction hangup;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

/* This process is the daemon's alone, so it may change what a hosting command may not. */
static void prepare_process(void)
{
    unsigned cores = (unsigned)sysconf(_SC_NPROCESSORS_ONLN);
    struct rlimit files;
    char threads[16];

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    snprintf(threads, sizeof threads, "%u",
             POOL_BESIDE_INGEST + (cores < INGEST_THREADS_MAX ? cores : INGEST_THREADS_MAX));
    setenv("UV_THREADPOOL_SIZE", threads, false);
    /* Left to adapt, glibc would have each pool thread keep the largest block that it ever had. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
}

/* 1 with its address if a service manager passed a socket, 0 if not. */
static int find_activated_socket(struct sockaddr_un *address)
{
    const char *pid = getenv("LISTEN_PID"), *count = getenv("LISTEN_FDS");
    socklen_t size = sizeof *address - 1;

    if (!pid || !count || strtol(pid, NULL, 10) != getpid() || strtol(count, NULL, 10) < 1)
        return 0;
    if (getsockname(ACTIVATED_SOCKET, (struct sockaddr *)address, &size) < 0 ||
        address->sun_family != AF_UNIX || !*address->sun_path ||
        listen(ACTIVATED_SOCKET, SOMAXCONN) < 0)
        return -ENOTSOCK;
    fcntl(ACTIVATED_SOCKET, F_SETFD, FD_CLOEXEC);
    return 1;
}

static void announce(const struct serve_options *options, const struct server *server)
{
    uint64_t retain_ns = options->limits.retain_ns;

    cli_say("taking recordings on %s", options->socket_path);
    cli_say("keeping up to %s%s%s in %s; what 'record', 'attach' or 'pin' made is never deleted",
            units_size_text(options->limits.max_disk_bytes).text, retain_ns ? " and " : "",
            retain_ns ? units_duration_text(retain_ns).text : "", options->data_folder);
    cli_say("serving %s", serve_page_url(server));
}

static int serve(const struct settings *settings, struct serve_options *options)
{
    struct server *server;
    struct error error;

    options->http = true;
    options->port = (unsigned)settings->port;
    options->listen_address = settings->listen_address;
    options->token_file = settings->token_file;
    options->allowed_hosts = settings->allowed_hosts.items;
    options->limits = settings->limits;
    options->zone_trigger_ns = settings->zone_trigger_ns;
    options->lock_trigger_ns = settings->lock_trigger_ns;
    options->memory_trigger_bytes = settings->memory_trigger_bytes;
    options->pin_margin_ns = settings->pin_margin_ns;
    if (cli_symbols_check(&settings->symbols, &options->symbols) != CLI_OK)
        return CLI_USAGE;
    prepare_process();
    if (serve_open(options, &server, &error) < 0)
        return cli_fail_with(&error);
    running = server;
    handle_endings(on_signal);
    announce(options, server);
    serve_run(server);
    handle_endings(SIG_IGN);
    serve_close(server);
    return CLI_OK;
}

static int run(const void *settings, char **operands)
{
    (void)operands;
    struct sockaddr_un address = {0};
    struct cli_places places;
    struct error error;

    int activated = find_activated_socket(&address);
    if (activated < 0)
        return cli_fail("the socket in LISTEN_FDS is no Unix stream socket with a path; give "
                        "ListenStream= a path");
    if (cli_places_find(&places, activated ? address.sun_path : NULL, &error) < 0)
        return cli_fail_with(&error);
    struct serve_options options = cli_serve_options(&places);
    options.inherited_socket = activated ? ACTIVATED_SOCKET : 0;
    int status = serve(settings, &options);
    cli_places_free(&places);
    return status;
}

const struct cli_command cli_serve_command = {
    .name = "serve",
    .summary = "Run the daemon (the default command)",
    .usage = "[OPTIONS]",
    .description =
        "Takes recordings on a Unix socket, stores them, and serves them to the Firefox Profiler "
        "until Ctrl-C or SIGTERM.\n"
        "Retention deletes the oldest data of linked and preloaded programs. It never deletes what "
        "'record' or 'attach' made, or what 'pin' pinned. A trigger (a crash, a call in the API, "
        "or a long zone or lock wait) pins the seconds around it. Those are deleted, oldest first, "
        "only past 100 triggers in a recording or 80% of --max-disk.",
    .examples = "profd\nprofd serve --retain 10m --max-disk 500M --trigger-lock 100ms",
    .groups = {{"HTTP", http_options, 0},
               {"Retention", retention_options, 0},
               CLI_SYMBOLS_GROUP(struct settings, symbols)},
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){.limits.max_disk_bytes = SERVE_DEFAULT_MAX_DISK,
                                         .pin_margin_ns = SERVE_DEFAULT_PIN_MARGIN_NS},
    .run = run,
};
