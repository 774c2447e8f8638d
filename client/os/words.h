/* Matches a word as a person typed it. */
#ifndef PROFD_OS_WORDS_H
#define PROFD_OS_WORDS_H

#include <string.h>
#include <strings.h>

#define OS_SPACES " \t\r\n"

/* The place of the text in a list of words that NULL ends, or -1. Case and spaces do not count. */
static inline int os_word_among(const char *text, const char *const *words)
{
    text += strspn(text, OS_SPACES);
    size_t length = strcspn(text, OS_SPACES);
    if (text[length + strspn(text + length, OS_SPACES)])
        return -1;
    for (int i = 0; words[i]; i++)
        if (strlen(words[i]) == length && strncasecmp(text, words[i], length) == 0)
            return i;
    return -1;
}

#endif
