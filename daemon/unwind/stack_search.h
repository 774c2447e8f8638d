/* Finds a caller where no rule leads to one: by the frame pointer, or by looking up the stack. */
#ifndef PROFD_UNWIND_STACK_SEARCH_H
#define PROFD_UNWIND_STACK_SEARCH_H

#include "daemon/unwind/cursor.h"
#include "daemon/unwind/rules.h"

/* How likely a word is to be the return address of a given function. */
enum search_fit {
    FIT_NONE,
    FIT_UNREADABLE, /* it points into generated code */
    FIT_OTHER_CALL, /* it is stale, or the return address of an outer frame */
    FIT_SOME_CALL,  /* through a pointer; or it is stale */
    FIT_ROOT,       /* an outermost frame makes one call, so this is not stale */
    FIT_EXACT,
};

struct search {
    struct rules *rules;
    struct map *call_sites;
    struct space *space;
    unsigned guesses; /* results that nothing could confirm */
};

/* Whether the address follows a call, as far as that can be known. */
bool search_is_return_address(struct search *search, uint64_t address);

/* Gives the cursor the frame pointer that a rule needs, and that a sleeper's registers lack. */
bool search_frame_pointer(struct search *search, struct cursor *cursor, struct rule_place place,
                          const struct rule *rule);

/* How well the stack bears out that the cursor's frame is the one that made this call. */
enum search_fit search_fit_of_frame(struct search *search, struct cursor trial,
                                    struct rule_place call);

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
