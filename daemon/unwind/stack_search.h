/* Finds a caller where no rule leads to one: by the frame pointer, or by looking up the stack. */
#ifndef PROFD_UNWIND_STACK_SEARCH_H
#define PROFD_UNWIND_STACK_SEARCH_H

#include "daemon/unwind/cursor.h"
#include "daemon/unwind/rules.h"

struct search {
    struct rules *rules;
    struct space *space;
    unsigned guesses; /* results that nothing could confirm */
};

/* Whether the address follows a call, as far as that can be known. */
bool search_is_return_address(struct search *search, uint64_t address);

/* Gives the cursor the frame pointer that a rule needs, and that a sleeper's registers lack. */
bool search_frame_pointer(struct search *search, struct cursor *cursor, struct rule_place place,
                          const struct rule *rule);

/* These move the cursor to the caller, or leave its registers as they were. */
bool search_follow_frame_record(struct search *search, struct cursor *cursor);
/* Assembly may keep its frame's address in a scratch register, which its callee leaves alone. */
bool search_left_over_registers(struct search *search, struct cursor *cursor,
                                struct rule_place place);
/* Where the table reads that address from a lost register or the red zone, the frame may hold it
 * too. */
bool search_saved_stack_pointer(struct search *search, struct cursor *cursor,
                                struct rule_place place, const struct rule *rule);
bool search_up_the_stack(struct search *search, struct cursor *cursor, struct rule_place place);

#endif
