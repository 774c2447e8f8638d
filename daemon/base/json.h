/* JSON strings from bytes that may not be UTF-8, which jansson would refuse. */
#ifndef PROFD_BASE_JSON_H
#define PROFD_BASE_JSON_H

#include <jansson.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/text.h"

static inline json_t *json_text_new(const char *bytes)
{
    char *text = text_utf8_new(bytes, strlen(bytes));
    json_t *json = json_string(text);
    free(text);
    return json;
}

#endif
