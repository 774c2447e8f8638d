/* What the viewer's three symbol calls share: reading a request, and wrapping a reply. */
#ifndef PROFD_SYMBOL_API_CALL_H
#define PROFD_SYMBOL_API_CALL_H

#include <jansson.h>

#include "daemon/base/bytes.h"
#include "daemon/symbol_api/symbol_api.h"

struct symbol_call {
    struct symbolizer *symbolizer;
    json_t *request;
    struct bytes answer; /* as text, since a tree of it would be ten times the size */
    unsigned status;     /* 200, unless the handler changes it */
    struct error error;  /* why there is no answer */
};

/* Writes the answer, or else gives false with an error. */
typedef bool symbol_call_handler(struct symbol_call *call);

struct symbol_api_reply symbol_call_run(symbol_call_handler *handler, struct symbolizer *symbolizer,
                                        const char *request, size_t size);

/* Appends the text, and then the value, which it takes, unless NULL. False past a limit. */
bool symbol_call_write(struct symbol_call *call, const char *text, json_t *value);

/* Says what the request lacks, with status 400. Gives false. */
bool symbol_call_malformed(struct symbol_call *call, const char *expected);

/* The binary's ID. One that is too long becomes "", which no binary has. */
void symbol_call_binary_id(const char *breakpad_id, char id[BINARY_ID_SIZE]);

/* Says that the binary is not kept. Gives false. */
bool symbol_call_unknown(struct symbol_call *call, const char *id);

/* Numbers travel as "0x1f". */
bool symbol_call_parse_hex(const char *text, uint64_t *value);
json_t *symbol_call_hex_new(uint64_t value);

#endif
