/* A metric summed over the stacks by name, as a tree from the roots down. */
#include "daemon/model/call_tree.h"

#include "daemon/model/roles.h"

/* A node's children are all of one kind, so the key needs none. */
static uint32_t child_of(struct call_tree *tree, uint32_t parent, enum call_tree_kind kind,
                         uint32_t what)
{
    uint64_t key = (uint64_t)parent << 32 | what, child = map_get(&tree->children, key);
    struct call_tree_node above = tree->nodes.items[parent];

    if (!child) {
        map_put(&tree->children, key, child = tree->nodes.count);
        vec_push(&tree->nodes,
                 (struct call_tree_node){.parent = parent,
                                         .what = what,
                                         .depth = above.depth + 1,
                                         .kind = kind,
                                         .state = kind == CALL_TREE_STATE ? what : above.state});
    }
    return (uint32_t)child;
}

static void add_stacks(struct call_tree *tree, const struct names *names,
                       const struct tally *stacks, enum call_tree_shape shape)
{
    VEC(uint32_t) functions = {0};

    vec_each (entry, stacks) {
        uint32_t node = 0;
        if (shape == CALL_TREE_BY_THREAD)
            node = child_of(tree, child_of(tree, 0, CALL_TREE_THREAD, tally_tag(entry)),
                            CALL_TREE_STATE, tally_state(entry));
        for (uint32_t path = tally_stack(entry); path; path = names_path(names, path).parent) {
            if (shape == CALL_TREE_FROM_MAIN && functions.count && role_is_startup(names, path))
                break;
            vec_push(&functions, names_path(names, path).function);
        }
        while (functions.count)
            node = child_of(tree, node, CALL_TREE_FUNCTION, functions.items[--functions.count]);
        tree->nodes.items[node].self += entry->sum;
    }
    vec_free(&functions);
}

/* All the nodes but the root, greatest first. Free it with tally_free. */
static struct tally ranking_new(const struct call_tree *tree)
{
    struct tally ranking = {0};

    for (size_t i = 1; i < tree->nodes.count; i++)
        vec_push(&ranking, (struct tally_entry){i, tree->nodes.items[i].total});
    tally_rank(&ranking, SIZE_MAX);
    return ranking;
}

static void sum_and_link(struct call_tree *tree)
{
    struct call_tree_node *nodes = tree->nodes.items;

    for (size_t i = tree->nodes.count; i--;) {
        nodes[i].total += nodes[i].self;
        if (i)
            nodes[nodes[i].parent].total += nodes[i].total;
    }
    struct tally ranking = ranking_new(tree);
    for (size_t i = ranking.count; i--;) {
        struct call_tree_node *node = &nodes[ranking.items[i].key];
        node->next = nodes[node->parent].first_child;
        nodes[node->parent].first_child = (uint32_t)ranking.items[i].key;
    }
    tally_free(&ranking);
}

void call_tree_build(struct call_tree *tree, struct names *names, const struct metric *metric,
                     enum call_tree_shape shape)
{
    struct tally stacks = {0};

    vec_each (process, &names->model->processes) {
        vec_each (thread, &process->threads) {
            metric_each (sample, metric, thread) {
                uint32_t path = names_path_of(names, sample.stack);
                tally_add(&stacks,
                          shape == CALL_TREE_BY_THREAD ? tally_key(path, sample.state, thread->name)
                                                       : path,
                          sample.value);
            }
        }
    }
    vec_push(&tree->nodes, (struct call_tree_node){.kind = CALL_TREE_ROOT});
    add_stacks(tree, names, &stacks, shape);
    tally_free(&stacks);
    sum_and_link(tree);
}

void call_tree_free(struct call_tree *tree)
{
    vec_free(&tree->nodes);
    map_free(&tree->children);
}

uint64_t call_tree_threshold(const struct call_tree *tree, size_t count)
{
    struct tally ranking = ranking_new(tree);
    uint64_t least = count < ranking.count ? ranking.items[count].sum + 1 : 1;

    if (count && count < ranking.count &&
        ranking.items[count].sum == ranking.items[count - 1].sum) {
        size_t tied = count;
        while (tied < ranking.count && ranking.items[tied].sum == least - 1)
            tied++;
        least -= tied <= 2 * count || ranking.items[0].sum == least - 1;
    }
    tally_free(&ranking);
    return least;
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, uint64_t least)
{
    const struct call_tree_node *nodes = tree->nodes.items;
    uint32_t next = nodes[node].first_child;

    for (; !next || nodes[next].total < least; node = nodes[node].parent) {
        if (!node)
            return 0;
        next = nodes[node].next;
    }
    return next;
}

const char *call_tree_name(const struct names *names, const struct call_tree_node *node)
{
    switch (node->kind) {
    case CALL_TREE_THREAD:
        return model_text(names->model, node->what);
    case CALL_TREE_STATE:
        return model_state_name(node->what);
    case CALL_TREE_FUNCTION:
        return names_function_name(names, node->what);
    default:
        return "all";
    }
}
