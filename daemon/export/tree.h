/* The viewer's frame and stack tables, holding only what rows and markers ask for. */
#ifndef PROFD_EXPORT_TREE_H
#define PROFD_EXPORT_TREE_H

#include "daemon/export/colors.h"
#include "daemon/export/rows.h"

struct tree_frame {
    uint32_t frame;   /* the model's */
    uint8_t depth;    /* of inlining */
    uint8_t category; /* a state: the viewer takes a row's from its leaf */
    uint8_t wait;     /* its subcategory: enum wait_kind */
    bool leaf;        /* of a row; told apart only where there are no names */
};

struct tree_stack {
    uint32_t prefix; /* a stack's number; 0 at the root */
    uint32_t frame;  /* an index */
};

struct tree {
    const struct model *model;
    struct names *names;         /* NULL to leave inlined calls to the viewer */
    const struct colors *colors; /* only with names */
    VEC(struct tree_frame) frames;
    VEC(struct tree_stack) stacks;
    struct map frame_of, stack_of;
    VEC(uint32_t) path;
};

/* These give a stack as a number: its index plus one, or 0 for none. A row's leaf has its state. */
uint32_t tree_row_stack(struct tree *tree, const struct row *row);
uint32_t tree_marker_stack(struct tree *tree, uint32_t stack);

/* Only with names. */
static inline const struct names_call *tree_call(const struct tree *tree,
                                                 const struct tree_frame *frame)
{
    return &tree->names->calls.items[tree->names->frames[frame->frame].first_call + frame->depth];
}

/* Leaves it empty and usable. */
void tree_clear(struct tree *tree);

#endif
