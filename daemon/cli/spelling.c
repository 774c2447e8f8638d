/* Finds the word that a mistyped one was meant to be. */
#include "daemon/cli/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum {
    LETTERS_MAX = 32
};

static bool is_same(char one, char other)
{
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* Letters added, dropped, changed or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t cost[LETTERS_MAX + 1][LETTERS_MAX + 1] = {0};

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t k = 0; k <= b_length; k++) {
            size_t least = i + k;
            if (i && k)
                least = MIN(MIN(cost[i - 1][k], cost[i][k - 1]) + 1,
                            cost[i - 1][k - 1] + !is_same(a[i - 1], b[k - 1]));
            if (i > 1 && k > 1 && is_same(a[i - 1], b[k - 2]) && is_same(a[i - 2], b[k - 1]))
                least = MIN(least, cost[i - 2][k - 2] + 1);
            cost[i][k] = least;
        }
    }
    return cost[a_length][b_length];
}

void spelling_consider(struct spelling *spelling, const char *word)
{
    size_t typed_length = strlen(spelling->typed), length = strlen(word);

    if (typed_length < 2 || typed_length > LETTERS_MAX || length > LETTERS_MAX)
        return;
    size_t distance = strncasecmp(spelling->typed, word, typed_length) == 0
                          ? 1
                          : edit_distance(spelling->typed, typed_length, word, length);
    if (distance <= (length > 4 ? 2 : 1) && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = word;
        spelling->distance = distance;
    }
}
