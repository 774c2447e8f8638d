/* The links that profd hands out. */
#include "daemon/serve/urls.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "daemon/base/bytes.h"
#include "daemon/base/clock.h"

int urls_viewer_new(char **viewer, struct error *error)
{
    const char *given = getenv("PROFD_VIEWER_URL");
    const char *url = given ? given + strspn(given, " \t\r\n") : "";
    if (!*url)
        url = "https://profiler.firefox.com";

    size_t length = strlen(url), plain = 0;
    while (length && strchr("/ \t\r\n", url[length - 1]))
        length--;
    while (plain < length && isgraph((unsigned char)url[plain]) && !strchr("?#", url[plain]))
        plain++;
    bool has_scheme = (length > 7 && strncasecmp(url, "http://", 7) == 0) ||
                      (length > 8 && strncasecmp(url, "https://", 8) == 0);
    if (!has_scheme || plain < length)
        return error_set(error, -EINVAL,
                         "PROFD_VIEWER_URL '%.100s' is not the address of a viewer; write it like "
                         "http://localhost:4242",
                         url);
    *viewer = memory_copy(url, length);
    return 0;
}

static char *escaped_new(const char *text, size_t length)
{
    struct bytes out = {0};
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        char escape[4];
        if (isalnum(byte) || strchr("-_.~", byte))
            vec_push(&out, byte);
        else
            bytes_append(&out, escape, (size_t)snprintf(escape, sizeof escape, "%%%02X", byte));
    }
    vec_push(&out, 0);
    return (char *)out.items;
}

static void add_parameter(char **url, const char *name, const char *value)
{
    if (!*value)
        return;
    char *escaped = escaped_new(value, strlen(value));
    char *longer = memory_printf("%s%c%s=%s", *url, strchr(*url, '?') ? '&' : '?', name, escaped);
    free(escaped);
    free(*url);
    *url = longer;
}

static void add_time(char **url, const char *name, uint64_t ns)
{
    char value[32];
    if (!ns)
        return;
    if (ns % CLOCK_SECOND == 0)
        snprintf(value, sizeof value, "%" PRIu64 "s", (uint64_t)(ns / CLOCK_SECOND));
    else if (ns % CLOCK_MS == 0)
        snprintf(value, sizeof value, "%" PRIu64 "ms", (uint64_t)(ns / CLOCK_MS));
    else
        snprintf(value, sizeof value, "%" PRIu64 "ns", ns);
    add_parameter(url, name, value);
}

char *urls_profile_new(const char *page, const char *id, const struct model_window *window,
                       const char *format)
{
    char *url = memory_printf("%srecordings/%s/profile", page, id);
    if (window) {
        add_time(&url, "from", window->from_ns);
        add_time(&url, "to", window->to_ns);
        add_time(&url, "last", window->last_ns);
        add_parameter(&url, "thread", window->filter.threads);
        add_parameter(&url, "pid", window->filter.pids);
        add_parameter(&url, "focus", window->filter.focus);
        add_parameter(&url, "no_inline", window->filter.no_inline ? "1" : "");
    }
    add_parameter(&url, "format", format);
    return url;
}

char *urls_in_viewer_new(const char *viewer, const char *page, const char *profile_url)
{
    char *profile = escaped_new(profile_url, strlen(profile_url));
    char *symbols = escaped_new(page, strlen(page) - 1);
    char *url = memory_printf("%s/from-url/%s/?symbolServer=%s", viewer, profile, symbols);
    free(profile);
    free(symbols);
    return url;
}
