/* Decides whether an HTTP request may be answered, and what it asks for. */
#include "daemon/serve/request.h"

#include <arpa/inet.h>
#include <errno.h>
#include <microhttpd.h>
#include <string.h>
#include <strings.h>

#include "daemon/base/clock.h"
#include "daemon/base/units.h"
#include "daemon/model/filter.h"
#include "daemon/report/report.h"
#include "daemon/symbol_api/symbol_api.h"

#define refuse(error, status, ...) ((unsigned)error_set(error, status, __VA_ARGS__))

enum {
    HTTP_TOO_LARGE = 413, /* libmicrohttpd has had two names for it */
    SCRAPE_SECONDS_DEFAULT = 30,
    SCRAPE_SECONDS_MAX = 600,
    COLUMNS_DEFAULT = 400,
    THREADS_DEFAULT = 64,
    RANKING_MAX = 1000,
};

static const struct {
    const char *method;
    bool of_recording; /* the path follows recordings/ID */
    const char *path;
    enum route route;
} routes[] = {
    {"GET", false, "config", ROUTE_CONFIG},
    {"GET", false, "recordings", ROUTE_LIST},
    {"GET", true, "", ROUTE_ENTRY},
    {"DELETE", true, "", ROUTE_DELETE},
    {"PUT", true, "/pin", ROUTE_PIN},
    {"DELETE", true, "/pin", ROUTE_UNPIN},
    {"GET", true, "/profile", ROUTE_PROFILE},
    {"GET", true, "/report", ROUTE_REPORT},
    {"GET", true, "/strips", ROUTE_STRIPS},
    {"GET", true, "/debug/pprof/profile", ROUTE_SCRAPE},
    {"GET", false, "debug/pprof/profile", ROUTE_SCRAPE},
    {"GET", true, "/debug/pprof/heap", ROUTE_SCRAPE_HEAP},
    {"GET", false, "debug/pprof/heap", ROUTE_SCRAPE_HEAP},
    {"GET", true, "/debug/pprof/allocs", ROUTE_SCRAPE_HEAP},
    {"GET", false, "debug/pprof/allocs", ROUTE_SCRAPE_HEAP},
    {"POST", false, "symbolicate/v5", ROUTE_SYMBOLICATE},
    {"POST", false, "source/v1", ROUTE_SOURCE},
    {"POST", false, "asm/v1", ROUTE_ASSEMBLY},
};

/* A page of another site can make its own name resolve to this machine, but not an address. */
static bool is_our_host(const struct request_rules *rules, const char *host)
{
    char name[256];
    struct in_addr v4;
    struct in6_addr v6;
    bool bracketed = *host == '[';
    size_t length = strcspn(host + bracketed, bracketed ? "]" : ":");
    const char *rest = host + bracketed + length;

    if (length >= sizeof name || (bracketed && *rest++ != ']'))
        return false;
    if (*rest && (*rest != ':' || rest[1 + strspn(rest + 1, "0123456789")]))
        return false;
    snprintf(name, sizeof name, "%.*s", (int)length, host + bracketed);
    if (bracketed)
        return inet_pton(AF_INET6, name, &v6) == 1 &&
               (!rules->loopback || memcmp(&v6, &in6addr_loopback, sizeof v6) == 0);
    for (const char *const *allowed = rules->allowed_hosts; allowed && *allowed; allowed++)
        if (strcasecmp(*allowed, name) == 0)
            return true;
    if (inet_pton(AF_INET, name, &v4) == 1)
        return !rules->loopback || ntohl(v4.s_addr) >> 24 == 127;
    return strcasecmp(name, "localhost") == 0;
}

/* What follows "/TOKEN", or NULL. The time taken says nothing of how much was right. */
static const char *below_token(const char *token, const char *path)
{
    size_t length = strlen(token);
    volatile unsigned char difference = 0;

    if (*path++ != '/' || strcspn(path, "/") != length)
        return NULL;
    for (size_t i = 0; i < length; i++)
        difference |= (unsigned char)(path[i] ^ token[i]);
    return difference ? NULL : path + length;
}

static bool is_same_origin(const char *origin, const char *host)
{
    const char *scheme_end = strstr(origin, "://");
    return scheme_end && strcasecmp(scheme_end + 3, host) == 0;
}

/* Whether the viewer's page asks, in a browser. */
static bool is_from_viewer(const struct request_rules *rules, const struct request_head *head)
{
    const char *origin = head->header(head->context, MHD_HTTP_HEADER_ORIGIN);
    size_t length = origin ? strlen(origin) : 0;

    return length && rules->viewer && strncasecmp(rules->viewer, origin, length) == 0 &&
           (!rules->viewer[length] || rules->viewer[length] == '/');
}

static unsigned find_file(const char *path, struct request *request, struct error *error)
{
    request->route = ROUTE_FILE;
    for (request->file = embedded_web; request->file->name; request->file++)
        if (strcmp(request->file->name, *path ? path : "index.html") == 0)
            return 0;
    return refuse(error, MHD_HTTP_NOT_FOUND, "there is no route '%.80s'; see schema/http.md", path);
}

static unsigned find_route(const char *method, const char *path, struct request *request,
                           struct error *error)
{
    static const char prefix[] = "recordings/";
    bool of_recording = strncmp(path, prefix, strlen(prefix)) == 0;
    const char *rest = path, *other_method = NULL;

    if (of_recording) {
        const char *id = path + strlen(prefix);
        size_t length = strcspn(id, "/");
        if (!length || length >= sizeof request->id)
            return refuse(error, MHD_HTTP_NOT_FOUND, "that is no recording's ID; see 'profd list'");
        memcpy(request->id, id, length);
        rest = id + length;
    }
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (routes[i].of_recording != of_recording || strcmp(routes[i].path, rest) != 0)
            continue;
        request->route = routes[i].route;
        if (strcmp(routes[i].method, method) == 0)
            return 0;
        other_method = other_method ? other_method : routes[i].method;
    }
    unsigned status = other_method ? 0 : find_file(path, request, error);
    if (other_method || (!status && strcmp(method, "GET") != 0))
        return refuse(error, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s, not %.20s",
                      other_method ? other_method : "GET", method);
    return status;
}

struct number {
    const char *name;
    int (*parse)(const char *text, uint64_t *value, struct error *error);
    uint64_t *value;
    uint64_t least, most;
    const char *range;
};

static int read_number(const struct request_head *head, const struct number *number,
                       struct error *error)
{
    const char *text = head->parameter(head->context, number->name);
    struct error cause;

    if (!text)
        return 0;
    if (number->parse(text, number->value, &cause) < 0)
        return error_set(error, -EINVAL, "%s: %.200s", number->name, cause.text);
    if (*number->value < number->least || *number->value > number->most)
        return error_set(error, -ERANGE, "%s must be %s", number->name, number->range);
    return 0;
}

static bool read_flag(const struct request_head *head, const char *name)
{
    const char *text = head->parameter(head->context, name);
    return text && strcmp(text, "0") != 0 && strcmp(text, "false") != 0;
}

static int read_filter(const struct request_head *head, struct model_filter *filter,
                       struct error *error)
{
    static const struct {
        const char *name;
        int (*add)(struct model_filter *filter, const char *text, struct error *error);
    } parts[] = {
        {"thread", filter_add_thread}, {"pid", filter_add_pid}, {"focus", filter_set_focus}};
    struct error cause;

    filter->no_inline = read_flag(head, "no_inline");
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *text = head->parameter(head->context, parts[i].name);
        if (text && parts[i].add(filter, text, &cause) < 0)
            return error_set(error, -EINVAL, "%s: %.200s", parts[i].name, cause.text);
    }
    return 0;
}

static int read_metric(const struct request_head *head, struct request *request,
                       struct error *error)
{
    const char *text = head->parameter(head->context, "metric");
    const struct metric *metric = NULL;

    if (text && metric_parse(text, &metric, error) < 0)
        return -EINVAL;
    request->metric = metric ? (size_t)(metric - metrics) + 1 : 0;
    return 0;
}

static int read_parameters(const struct request_head *head, struct request *request,
                           struct error *error)
{
    struct model_window *window = &request->window;
    const struct number numbers[] = {
        {"from", units_parse_duration, &window->from_ns, 0, UINT64_MAX, ""},
        {"to", units_parse_duration, &window->to_ns, 1, UINT64_MAX, "more than 0"},
        {"last", units_parse_duration, &window->last_ns, 1, UINT64_MAX, "more than 0"},
        {"seconds", units_parse_duration, &request->scrape_ns, CLOCK_SECOND / 10,
         SCRAPE_SECONDS_MAX * CLOCK_SECOND, "from 0.1 to 600"},
        {"columns", units_parse_count, &request->columns, 1, REPORT_STRIP_COLUMNS_MAX,
         "from 1 to 2000"},
        {"threads", units_parse_count, &request->threads, 1, RANKING_MAX, "from 1 to 1000"},
        {"top", units_parse_count, &request->top, 1, RANKING_MAX, "from 1 to 1000"},
    };
    const char *format = head->parameter(head->context, "format");

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (read_number(head, &numbers[i], error) < 0)
            return -EINVAL;
    if (window->last_ns && (window->from_ns || window->to_ns))
        return error_set(error, -EINVAL, "last cannot go with from or to; give one or the other");
    if (window->to_ns && window->to_ns <= window->from_ns)
        return error_set(error, -EINVAL, "the window is empty; give a to that is later than from");
    request->download = read_flag(head, "download");
    if (read_filter(head, &window->filter, error) < 0 || read_metric(head, request, error) < 0)
        return -EINVAL;
    return format ? export_format_parse(format, &request->format, error) : 0;
}

static bool accepts(const char *list, const char *coding)
{
    for (const char *at = list; at && *(at += strspn(at, ", \t")); at += strcspn(at, ",")) {
        size_t length = strcspn(at, ",; \t");
        if (length != strlen(coding) || strncasecmp(at, coding, length) != 0)
            continue;
        const char *weight = at + length + strspn(at + length, "; \t");
        return strncasecmp(weight, "q=", 2) != 0 || strtod(weight + 2, NULL) > 0;
    }
    return false;
}

static unsigned check_method(const struct request_head *head, const char *host,
                             struct request *request, struct error *error)
{
    const char *origin = head->header(head->context, MHD_HTTP_HEADER_ORIGIN);
    const char *length = head->header(head->context, MHD_HTTP_HEADER_CONTENT_LENGTH);
    unsigned long most = strcmp(head->method, "POST") == 0 ? SYMBOL_API_REQUEST_MAX : 0;

    request->cors = strcmp(head->method, "DELETE") != 0 && strcmp(head->method, "PUT") != 0;
    if (!request->cors && origin && !is_same_origin(origin, host))
        return refuse(error, MHD_HTTP_FORBIDDEN,
                      "a page of another site may not change recordings; use profd's own");
    if (length && strtoull(length, NULL, 10) > most)
        return refuse(error, HTTP_TOO_LARGE,
                      "the request's body is too large; the limit here is %lu bytes", most);
    return 0;
}

unsigned request_parse(const struct request_rules *rules, const struct request_head *head,
                       struct request *request, struct error *error)
{
    const char *host = head->header(head->context, MHD_HTTP_HEADER_HOST);
    const char *codings = head->header(head->context, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    const char *path = below_token(rules->token, head->path);

    *request = (struct request){.columns = COLUMNS_DEFAULT,
                                .threads = THREADS_DEFAULT,
                                .top = REPORT_TOP_DEFAULT,
                                .encoding = accepts(codings, "zstd")   ? EXPORT_ZSTD
                                            : accepts(codings, "gzip") ? EXPORT_GZIP
                                                                       : EXPORT_PLAIN};
    if (!host || !is_our_host(rules, host))
        return refuse(error, MHD_HTTP_MISDIRECTED_REQUEST,
                      "profd does not answer to this Host; use localhost, or add --allow-host");
    if (!path)
        return refuse(error, MHD_HTTP_NOT_FOUND,
                      "the token is missing or wrong; 'profd url --page' prints the right link");
    unsigned status = check_method(head, host, request, error);
    if (status)
        return status;
    if (!*path || strcmp(head->method, "OPTIONS") == 0) {
        request->route = *path ? ROUTE_PREFLIGHT : ROUTE_ADD_SLASH;
        return 0;
    }
    /* Only this format can choose its first screen. Any other reader gets Gecko, unless it asks. */
    if (is_from_viewer(rules, head))
        request->format = EXPORT_PROCESSED;
    const char *method = strcmp(head->method, "HEAD") == 0 ? "GET" : head->method;
    status = find_route(method, path + 1, request, error);
    if (request->route == ROUTE_SCRAPE)
        request->scrape_ns = SCRAPE_SECONDS_DEFAULT * CLOCK_SECOND;
    return !status && read_parameters(head, request, error) < 0 ? MHD_HTTP_BAD_REQUEST : status;
}
