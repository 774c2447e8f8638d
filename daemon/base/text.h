/* Makes bytes from a target safe to use as text. */
#ifndef PROFD_BASE_TEXT_H
#define PROFD_BASE_TEXT_H

#include <stddef.h>

/* Valid UTF-8 from at most size bytes, up to a NUL; U+FFFD stands for each bad byte. */
char *text_utf8_new(const char *bytes, size_t size);

/* The same for a terminal: control characters, which could drive it, become U+FFFD too. */
char *text_printable_new(const char *text);

/* Without the white space around it. */
char *text_trimmed_new(const char *text);

/* How many of its bytes, up to `max`, can be kept without cutting a character. */
size_t text_length_within(const char *text, size_t max);

#endif
