/* Finds the word that a mistyped one was meant to be. */
#ifndef PROFD_CLI_SPELLING_H
#define PROFD_CLI_SPELLING_H

#include <stddef.h>

struct spelling {
    const char *typed;
    const char *nearest; /* NULL while none is near enough */
    size_t distance;
};

/* The word must outlive the search. */
void spelling_consider(struct spelling *spelling, const char *word);

#endif
