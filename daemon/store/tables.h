/* The strings, frames and stacks that a replay meets, each once, under small dense numbers. */
#ifndef PROFD_STORE_TABLES_H
#define PROFD_STORE_TABLES_H

#include "daemon/base/intern.h"
#include "daemon/store/record.h"

enum {
    STORE_ROWS_DEFAULT = 1 << 22
};

struct store_origin_row {
    enum store_frame_kind kind;
    uint32_t name, id; /* strings; id is a NATIVE one's binary, else a source file or 0 */
};

struct store_frame_row {
    uint32_t origin;
    uint64_t address;
};

struct store_stack_row {
    uint32_t parent; /* the caller's stack, always a lower number; 0 at the root */
    uint32_t frame;  /* the leaf */
};

/*
 * A zeroed one is empty. Once a replay has begun, row 0 of each table stands for none, and string
 * 0 is "". Rows are only added, but the arrays move. There may be rows that no event uses.
 */
struct store_tables {
    struct intern strings;
    VEC(struct store_origin_row) origins;
    VEC(struct store_frame_row) frames;
    VEC(struct store_stack_row) stacks;
    struct map origin_numbers, frame_numbers, stack_numbers;
    /* Past this many, a new frame is [other], and a new stack is its known callers and [other]. */
    size_t max_rows; /* 0 for STORE_ROWS_DEFAULT */
    bool overflowed;
};

/* Valid UTF-8, which stays where it is until store_tables_free. */
static inline const char *store_tables_text(const struct store_tables *tables, uint32_t string)
{
    return tables->strings.texts.items[string];
}

/* Adds the rows numbered 0, if they are missing. Those that follow need them. */
void store_tables_begin(struct store_tables *tables);
uint32_t store_tables_add_origin(struct store_tables *tables, struct store_origin_row row);
uint32_t store_tables_add_frame(struct store_tables *tables, struct store_frame_row row);
uint32_t store_tables_add_stack(struct store_tables *tables, struct store_stack_row row);
/* The frame, or the stack, that is such a label. Neither is subject to max_rows. */
uint32_t store_tables_label_frame(struct store_tables *tables, const char *label);
uint32_t store_tables_label(struct store_tables *tables, uint32_t parent, const char *label);

void store_tables_free(struct store_tables *tables);

#endif
