/* A metric summed over the stacks by name, as a tree from the roots down. */
#ifndef PROFD_MODEL_CALL_TREE_H
#define PROFD_MODEL_CALL_TREE_H

#include "daemon/model/metrics.h"
#include "daemon/model/names.h"

enum call_tree_kind {
    CALL_TREE_ROOT,
    CALL_TREE_THREAD,   /* `what` is its name, in the model's tables */
    CALL_TREE_STATE,    /* `what` is an enum wire_state */
    CALL_TREE_FUNCTION, /* `what` is a function of the names */
};

struct call_tree_node {
    uint64_t total, self;
    uint32_t parent, what;
    uint32_t first_child,
        next; /* 0 for none. Siblings are in order of their totals, greatest first */
    uint32_t depth;
    enum call_tree_kind kind;
    enum wire_state state; /* at and below a CALL_TREE_STATE */
};

/* The root is node 0, and a parent comes before its children. A zeroed one is empty. */
struct call_tree {
    VEC(struct call_tree_node) nodes;
    struct map children;
};

enum call_tree_shape {
    CALL_TREE_BY_THREAD, /* whole stacks, below a level of threads and one of states */
    CALL_TREE_FROM_MAIN, /* all threads together, without _start and its kin */
};

void call_tree_build(struct call_tree *tree, struct names *names, const struct metric *metric,
                     enum call_tree_shape shape);
void call_tree_free(struct call_tree *tree);

/* A total that about `count` nodes reach. Ties, as in a chain of calls, stay or go together. */
uint64_t call_tree_threshold(const struct call_tree *tree, size_t count);

/* The node after this one, depth first, among those of at least `least`; 0 after the last. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, uint64_t least);

const char *call_tree_name(const struct names *names, const struct call_tree_node *node);

#endif
