/* What the viewer's three symbol calls share: reading a request, and wrapping a reply. */
#include "daemon/symbol_api/call.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/text.h"

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_TOO_LARGE = 413,
    ANSWER_BYTES_MAX = 256 << 20,
};

static bool too_large(struct symbol_call *call, const char *what, int limit)
{
    call->status = HTTP_TOO_LARGE;
    error_format(&call->error, "the %s is over %d MiB; ask for less at a time", what, limit >> 20);
    return false;
}

static int append(const char *text, size_t size, void *answer)
{
    bytes_append(answer, text, size);
    return 0;
}

bool symbol_call_write(struct symbol_call *call, const char *text, json_t *value)
{
    append(text, strlen(text), &call->answer);
    if (value)
        json_dump_callback(value, append, &call->answer, JSON_COMPACT);
    json_decref(value);
    return call->answer.count <= ANSWER_BYTES_MAX || too_large(call, "answer", ANSWER_BYTES_MAX);
}

static bool answer(symbol_call_handler *handler, struct symbol_call *call, const char *request,
                   size_t size)
{
    if (size > SYMBOL_API_REQUEST_MAX)
        return too_large(call, "request", SYMBOL_API_REQUEST_MAX);
    call->request = json_loadb(request, size, 0, NULL);
    return json_is_object(call->request) ? handler(call)
                                         : symbol_call_malformed(call, "a JSON object");
}

struct symbol_api_reply symbol_call_run(symbol_call_handler *handler, struct symbolizer *symbolizer,
                                        const char *request, size_t size)
{
    struct symbol_call call = {.symbolizer = symbolizer, .status = HTTP_OK};

    if (!answer(handler, &call, request, size)) {
        char *text = text_utf8_new(call.error.text, sizeof call.error.text);
        vec_free(&call.answer);
        symbol_call_write(&call, "", json_pack("{ss}", "error", text));
        free(text);
    }
    json_decref(call.request);
    vec_push(&call.answer, 0);
    return (struct symbol_api_reply){call.status, (char *)call.answer.items, call.answer.count - 1};
}

bool symbol_call_malformed(struct symbol_call *call, const char *expected)
{
    call->status = HTTP_BAD_REQUEST;
    error_format(&call->error, "the request must have %s", expected);
    return false;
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

bool symbol_call_unknown(struct symbol_call *call, const char *id)
{
    error_format(&call->error,
                 "no recorded binary has the ID \"%s\"; its recording may have been deleted", id);
    return false;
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
