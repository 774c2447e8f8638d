/* Text as the log holds it. */
#include "daemon/store/format.h"

#include "daemon/base/text.h"

size_t store_text_length(const char *text)
{
    return text_length_within(text, STORE_TEXT_BYTES_MAX);
}

void store_text_put(struct bytes *body, const char *text)
{
    size_t length = store_text_length(text);
    bytes_append_varint(body, length);
    bytes_append(body, text, length);
}

char *store_text_read_new(struct bytes_reader *body)
{
    uint64_t length = bytes_read_varint(body);
    const uint8_t *text = bytes_read(body, length);
    return text ? text_utf8_new((const char *)text, length) : memory_copy("", 0);
}
