/*
 * Finds the caller of a sleeper whose return address is in the link register, which the kernel does
 * not show. Of the calls in the code that lead to its function, one must fit the stack.
 */
#ifndef PROFD_UNWIND_LOST_LINK_H
#define PROFD_UNWIND_LOST_LINK_H

#include "daemon/unwind/stack_search.h"

/* The rule is that of the place. Moves the cursor to the caller, or leaves it as it was. */
bool lost_link_step(struct search *search, struct cursor *cursor, struct rule_place place,
                    const struct rule *rule);

#endif
