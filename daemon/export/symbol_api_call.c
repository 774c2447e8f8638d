/* What the viewer's three symbol calls share: reading a request, and wrapping a reply. */
#include "daemon/export/symbol_api_call.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/text.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_TOO_LARGE = 413,
};

static json_t *answer_new(symbol_call_handler *handler, struct symbol_call *call,
                          const char *request, size_t size)
{
    if (size > SYMBOL_API_REQUEST_MAX) {
        call->status = HTTP_TOO_LARGE;
        error_format(&call->error, "the request is over %d MiB; ask for fewer addresses at a time",
                     SYMBOL_API_REQUEST_MAX >> 20);
        return NULL;
    }
    call->request = json_loadb(request, size, 0, NULL);
    return json_is_object(call->request) ? handler(call)
                                         : symbol_call_malformed(call, "a JSON object");
}

struct symbol_api_reply symbol_call_run(symbol_call_handler *handler, struct symbolizer *symbolizer,
                                        const char *request, size_t size)
{
    struct symbol_call call = {.symbolizer = symbolizer, .status = HTTP_OK};
    json_t *answer = answer_new(handler, &call, request, size);

    if (!answer) {
        char *text = text_utf8_new(call.error.text, sizeof call.error.text);
        answer = json_pack("{ss}", "error", text);
        free(text);
    }
    json_decref(call.request);
    char *json = json_dumps(answer, JSON_COMPACT);
    json_decref(answer);
    return (struct symbol_api_reply){call.status, json, json ? strlen(json) : 0};
}

json_t *symbol_call_malformed(struct symbol_call *call, const char *expected)
{
    call->status = HTTP_BAD_REQUEST;
    error_format(&call->error, "the request must have %s", expected);
    return NULL;
}

static void change_case(const char *from, char to[BINARY_ID_SIZE], int (*change)(int))
{
    size_t length = strlen(from) < BINARY_ID_SIZE ? strlen(from) : 0;
    for (size_t i = 0; i < length; i++)
        to[i] = (char)change((unsigned char)from[i]);
    to[length] = 0;
}

/* Breakpad's own form drops all but 16 bytes of a build ID, and the viewer only echoes it. */
void symbol_api_breakpad_id(const char *id, char breakpad_id[BINARY_ID_SIZE])
{
    change_case(id, breakpad_id, toupper);
}

void symbol_call_binary_id(const char *breakpad_id, char id[BINARY_ID_SIZE])
{
    change_case(breakpad_id, id, tolower);
}

json_t *symbol_call_unknown(struct symbol_call *call, const char *id)
{
    error_format(&call->error,
                 "no recorded binary has the ID \"%s\"; its recording may have been deleted", id);
    return NULL;
}

bool symbol_call_parse_hex(const char *text, uint64_t *value)
{
    size_t digits = strncmp(text, "0x", 2) ? 0 : strspn(text + 2, "0123456789abcdefABCDEF");
    *value = strtoull(text, NULL, 16);
    return digits && digits <= 16 && !text[2 + digits];
}

json_t *symbol_call_hex_new(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}
