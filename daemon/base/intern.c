/* Gives each distinct string a small number. */
#include "daemon/base/intern.h"

#include <string.h>

static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word = 0;
        memcpy(&word, text + at, length - at < 8 ? length - at : 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
        hash ^= hash >> 29;
    }
    return hash;
}

/* Its number plus one; or 0, and the key that it would get. */
static uint64_t find(const struct intern *table, const char *text, uint64_t *key)
{
    *key = hash_of(text, strlen(text));
    /* Strings with equal hashes take the keys that follow. */
    for (uint64_t found; (found = map_get(&table->numbers, *key)); ++*key)
        if (strcmp(table->texts.items[found - 1], text) == 0)
            return found;
    return 0;
}

uint32_t intern_add(struct intern *table, const char *text)
{
    uint64_t key, found = find(table, text, &key);
    if (found)
        return (uint32_t)(found - 1);
    vec_push(&table->texts, memory_copy(text, strlen(text)));
    map_put(&table->numbers, key, table->texts.count);
    return (uint32_t)(table->texts.count - 1);
}

bool intern_has(const struct intern *table, const char *text)
{
    uint64_t key;
    return find(table, text, &key);
}

void intern_forget(struct intern *table, uint32_t number)
{
    char **text = &table->texts.items[number];
    uint64_t key = hash_of(*text, strlen(*text));

    while (map_get(&table->numbers, key) && map_get(&table->numbers, key) != number + 1ull)
        key++;
    if (map_get(&table->numbers, key + 1) || !map_get(&table->numbers, key))
        return; /* part of a chain of equal hashes, which must stay whole */
    map_remove(&table->numbers, key);
    free(*text);
    *text = NULL;
}

void intern_free(struct intern *table)
{
    vec_each (text, &table->texts)
        free(*text);
    vec_free(&table->texts);
    map_free(&table->numbers);
}
