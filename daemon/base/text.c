/* Makes bytes from a target safe to use as text. */
#include "daemon/base/text.h"

#include <stdbool.h>

#include "daemon/base/bytes.h"

/* The length of the well-formed character at `at`, or 0. */
static size_t character_length(const uint8_t *at, size_t left)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*at < 0x80)
        return 1;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    if (!length || length > left)
        return 0;
    uint32_t point = *at & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(const uint8_t *at)
{
    return *at < 0x20 || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0);
}

static char *cleaned(const char *text, size_t size, bool keep_controls)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + size;
    struct bytes out = {0};

    vec_reserve(&out, size + 1);
    while (at < end) {
        size_t length = character_length(at, (size_t)(end - at));
        if (length && (keep_controls || !is_control(at)))
            bytes_append(&out, at, length);
        else
            bytes_append(&out, "\xef\xbf\xbd", 3);
        at += length ? length : 1;
    }
    vec_push(&out, 0);
    return (char *)out.items;
}

char *text_utf8_new(const char *bytes, size_t size)
{
    return cleaned(bytes, strnlen(bytes, size), true);
}

char *text_printable_new(const char *text)
{
    return cleaned(text, strlen(text), false);
}

size_t text_length_within(const char *text, size_t max)
{
    size_t length = strnlen(text, max);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

char *text_trimmed_new(const char *text)
{
    static const char spaces[] = " \t\r\n";
    size_t length = strlen(text += strspn(text, spaces));

    while (length && strchr(spaces, text[length - 1]))
        length--;
    return memory_copy(text, length);
}
