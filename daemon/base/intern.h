/* Gives each distinct string a small number, counted from 0. A zeroed table is empty. */
#ifndef PROFD_BASE_INTERN_H
#define PROFD_BASE_INTERN_H

#include <stdbool.h>

#include "daemon/base/map.h"
#include "daemon/base/vec.h"

struct intern {
    VEC(char *) texts; /* by number; each stays where it is until intern_free */
    struct map numbers;
};

uint32_t intern_add(struct intern *table, const char *text);
bool intern_has(const struct intern *table, const char *text);
/* Frees one text and leaves NULL under its number, unless another text has the same hash. */
void intern_forget(struct intern *table, uint32_t number);
void intern_free(struct intern *table);

#endif
