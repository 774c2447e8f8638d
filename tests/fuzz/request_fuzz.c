/* Fuzzes what the daemon reads of an HTTP request, and of a control request. */
#include <stdlib.h>

#include "daemon/serve/control.h"
#include "daemon/serve/request.h"
#include "schema/control.h"

#define TOKEN "0123456789abcdef"

enum field {
    METHOD,
    PATH,
    FIRST_NAMED,
};

/* The input's lines, in this order; an empty one is left out of the request. */
static const char *const names[] = {
    [FIRST_NAMED] = "Host",
    "Origin",
    "Accept-Encoding",
    "Content-Length",
    "from",
    "to",
    "last",
    "format",
    "download",
    "seconds",
    "columns",
    "threads",
    "top",
};

static const char *look_up(void *fields, const char *name)
{
    for (size_t i = FIRST_NAMED; i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return ((char **)fields)[i];
    return NULL;
}

static void check(bool promise)
{
    if (!promise)
        abort();
}

static void fuzz_http(const uint8_t *data, size_t size, unsigned choices)
{
    char *text = memory_copy(data, size), *rest = text, *fields[COUNT_OF(names)];

    /* Each in a block of its own, so that a read past its end is caught. */
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *line = strsep(&rest, "\n") ?: "";
        if (i == PATH)
            fields[i] = memory_printf("%s%s", choices & 1 ? "/" TOKEN "/" : "", line);
        else
            fields[i] = *line || i == METHOD ? memory_printf("%s", line) : NULL;
    }
    struct request_rules rules = {TOKEN, choices & 2, (const char *[]){"h", NULL}, "http://h"};
    struct request_head head = {fields[METHOD], fields[PATH], look_up, look_up, (void *)fields};
    struct request request;
    struct error error = {""};

    unsigned status = request_parse(&rules, &head, &request, &error);
    bool has_token = strncmp(fields[PATH], "/" TOKEN, sizeof TOKEN) == 0;
    check(status ? status / 100 == 4 && *error.text : has_token);
    check(has_token || !request.cors);
    check(!request.id[WIRE_ID_SIZE - 1] && !strchr(request.id, '/'));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        free(fields[i]);
    free(text);
}

static void fuzz_control(const uint8_t *data, size_t size)
{
    struct bytes record = {(uint8_t *)data, size, size};
    struct error error;
    json_t *json;

    if (control_record_read(&record, CONTROL_REQUEST, CONTROL_REQUEST_MAX, &json, &error) > 0)
        json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    fuzz_http(data + 1, size - 1, data[0]);
    fuzz_control(data + 1, size - 1);
    return 0;
}
