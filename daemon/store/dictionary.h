/* Numbers the strings and stacks of one segment, and writes their definitions when due. */
#ifndef PROFD_STORE_DICTIONARY_H
#define PROFD_STORE_DICTIONARY_H

#include "daemon/base/bytes.h"
#include "daemon/base/intern.h"
#include "daemon/store/origin.h"

/* A stamp is 0 until the definition is written, then the frame that has it, until two have it. */
struct store_dictionary_frame {
    struct store_origin *origin;
    uint64_t address;
    uint32_t stamp;
};

struct store_dictionary_stack {
    uint32_t parent, frame, stamp;
};

struct store_dictionary_step {
    struct store_frame frame;
    uint32_t stack;
};

/* A zeroed one is empty. Numbers count from 1, so each is its index plus one. */
struct store_dictionary {
    struct intern strings;
    VEC(uint32_t) string_stamps;
    VEC(struct store_origin *) origins;
    VEC(struct store_dictionary_frame) frames;
    VEC(struct store_dictionary_stack) stacks;
    struct map stack_numbers;                 /* by parent and frame */
    VEC(struct store_dictionary_step) recent; /* the stack that was numbered last, root first */
    size_t bytes;                             /* roughly, of memory */

    uint32_t sealed_frames;
    uint32_t top_frame, top_stack; /* the highest numbers that the log's open frame defines */
    VEC(uint32_t) due;
    struct bytes body;
};

/* Each gives a number, 0 for none, after adding to `entries` what a reader needs to know it. */
uint32_t store_dictionary_string(struct store_dictionary *dictionary, const char *text,
                                 struct bytes *entries);
uint32_t store_dictionary_stack(struct store_dictionary *dictionary,
                                const struct store_frame *frames, size_t count,
                                struct bytes *entries);

void store_dictionary_next_frame(struct store_dictionary *dictionary);
/* Leaves it empty and usable. */
void store_dictionary_free(struct store_dictionary *dictionary);

#endif
