/* A function's name without what makes a C++ or Rust name long. */
#include "daemon/model/short_name.h"

#include <ctype.h>

#include "daemon/base/bytes.h"

#define OPERATOR "operator"

/* Just after the bracket that closes the one at `open`; NULL if none does. */
static const char *skip_brackets(const char *open)
{
    char opening = *open, closing = opening == '<'   ? '>'
                                    : opening == '(' ? ')'
                                    : opening == '[' ? ']'
                                                     : '}';
    size_t depth = 0;

    for (const char *at = open; *at; at++) {
        depth += *at == opening;
        if (*at == closing && !(closing == '>' && at[-1] == '-') && !--depth)
            return at + 1;
    }
    return NULL;
}

/* The length of "operator<<", "operator()" or "operator new" if one starts here; else 0. */
static size_t operator_length(const char *at)
{
    size_t length = strlen(OPERATOR);

    if (strncmp(at, OPERATOR, length) != 0 || isalnum((unsigned char)at[length]) ||
        at[length] == '_')
        return 0;
    if (strncmp(at + length, "()", 2) == 0)
        return length + 2;
    return length + (at[length] == ' ' ? strcspn(at + length, "(<")
                                       : strspn(at + length, "<>=!+-*/%&|^~[],"));
}

static size_t qualifiers_length(const char *at)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    size_t length = 0;

    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (strncmp(at + length, qualifiers[i], strlen(qualifiers[i])) == 0)
            length += strlen(qualifiers[i]);
    return length;
}

char *short_name_new(const char *name)
{
    struct bytes brief = {0};
    size_t start = 0, last_word = 0;

    for (const char *at = name; *at;) {
        bool opens_part = at == name || strchr(":. ", at[-1]);
        size_t length = opens_part ? operator_length(at) : 0;
        const char *after = !length && strchr("<([{", *at) ? skip_brackets(at) : at + (length ?: 1);
        if (!after)
            after = at + strlen(at);
        else if (!opens_part && (*at == '<' || *at == '(' || strncmp(at, "[abi:", 5) == 0)) {
            /* Only a template's name has a return type before it. */
            start = *at == '(' && at[-1] == '>' && !start ? last_word : start;
            at = after + qualifiers_length(after);
            continue;
        }
        bytes_append(&brief, at, (size_t)(after - at));
        last_word = *at == ' ' ? brief.count : last_word;
        at = after;
    }
    vec_push(&brief, 0);
    bytes_consume(&brief, start);
    return (char *)brief.items;
}
