/* The calls with which the viewer asks for names, source text and assembly. Safe on any thread. */
#ifndef PROFD_SYMBOL_API_SYMBOL_API_H
#define PROFD_SYMBOL_API_SYMBOL_API_H

#include "daemon/symbolize/symbolize.h"

enum {
    SYMBOL_API_REQUEST_MAX = 16 << 20, /* bytes of a body; about a million addresses */
};

struct symbol_api_reply {
    unsigned status; /* 200, or a 4xx whose JSON is {"error": a sentence} */
    char *json;      /* NUL-terminated; the caller frees it */
    size_t size;
};

/* Each takes the body of a POST, and needs no recording. They read files, so run them in a job. */
typedef struct symbol_api_reply symbol_api_call(struct symbolizer *symbolizer, const char *request,
                                                size_t size);
symbol_api_call symbol_api_symbolicate; /* /symbolicate/v5 */
symbol_api_call symbol_api_source;      /* /source/v1 */
symbol_api_call symbol_api_assembly;    /* /asm/v1 */

/*
 * The `breakpadId` of a lib, from which these calls recover the binary's ID. Its `debugName` must
 * be symbolize_library_name of the path, and its `codeId` is the ID itself.
 */
void symbol_api_breakpad_id(const char *id, char breakpad_id[BINARY_ID_SIZE]);

#endif
