/* Turns each site's levels back into blocks: what was allocated last is taken to be freed first. */
#include "daemon/export/view_heap.h"

#include "daemon/export/processed.h"

/* The viewer leaves out what lies at the very end of a profile. */
#define END_MARGIN_NS 1000

struct piece {
    uint64_t time_ns, bytes;
};

static void add_block(struct view_allocations *list, uint32_t stack, struct piece piece,
                      const struct heap_step *freeing)
{
    uint32_t address = (uint32_t)list->count + 1;

    vec_push(list, (struct view_allocation){piece.time_ns, (int64_t)piece.bytes, address, stack});
    if (freeing)
        vec_push(list,
                 (struct view_allocation){freeing->time_ns, -(int64_t)piece.bytes, address, stack});
}

/* What is live as the window opens has to count as allocated then, or it could not be retained. */
static void add_site(struct view_allocations *list, const struct model_heap_site *site)
{
    VEC(struct piece) live = {0};
    uint64_t level = 0;

    vec_each (step, &site->steps) {
        uint64_t added = MAX(level + step->allocated_bytes, step->live_bytes) - level;
        if (added)
            vec_push(&live, (struct piece){step->time_ns, added});
        for (level += added; live.count && level > step->live_bytes;) {
            struct piece *last = vec_last(&live);
            uint64_t freed = MIN(last->bytes, level - step->live_bytes);
            add_block(list, site->stack, (struct piece){last->time_ns, freed}, step);
            level -= freed;
            last->bytes -= freed;
            live.count -= !last->bytes;
        }
    }
    vec_each (piece, &live)
        add_block(list, site->stack, *piece, NULL);
    vec_free(&live);
}

static int by_time(const void *left, const void *right)
{
    const struct view_allocation *a = left, *b = right;
    return MODEL_ORDER(a->time_ns, b->time_ns)      ?: MODEL_ORDER(a->address, b->address)
           ?: MODEL_ORDER(b->bytes, a->bytes);
}

struct view_allocations view_allocations_new(const struct model *model,
                                             const struct model_thread *thread)
{
    uint64_t last_ns = model->to_ns - MIN(model->to_ns - model->from_ns, END_MARGIN_NS);
    struct view_allocations list = {0};

    vec_each (site, &thread->heap)
        add_site(&list, site);
    vec_each (each, &list)
        each->time_ns = MIN(each->time_ns, last_ns);
    vec_sort(&list, by_time);
    return list;
}

static void write_bytes(struct output *output, int64_t bytes)
{
    output_text(output, bytes < 0 ? "-" : "");
    output_number(output, (uint64_t)llabs(bytes));
}

static void write_stack(struct view *view, const struct view_allocation *allocation)
{
    output_number(view->output, tree_marker_stack(&view->tree, allocation->stack) - 1);
}

void view_heap_write_markers(struct view *view, const struct view_thread *shown, uint32_t name,
                             bool follows)
{
    struct view_allocations list = view_allocations_new(view->model, shown->thread);
    struct output *output = view->output;

    vec_each (each, &list) {
        output_text(output, follows || each != list.items ? ",[" : "[");
        output_number(output, name);
        output_text(output, ",");
        output_ms(output, each->time_ns);
        output_text(output, ",0,0,0,{\"type\":\"Native allocation\",\"size\":");
        write_bytes(output, each->bytes);
        output_text(output, ",\"memoryAddress\":");
        output_number(output, each->address);
        output_text(output, ",\"threadId\":");
        output_number(output, shown->thread->tid);
        output_text(output,
                    ",\"stack\":{\"samples\":{\"schema\":{\"stack\":0,\"time\":1},\"data\":[[");
        write_stack(view, each);
        output_text(output, ",");
        output_ms(output, each->time_ns);
        output_text(output, "]]}}}]");
    }
    vec_free(&list);
}

void view_heap_write_table(struct view *view, const struct view_thread *shown)
{
    struct view_allocations list = view_allocations_new(view->model, shown->thread);
    struct output *output = view->output;

    if (!list.count)
        return;
    output_text(output, ",\"nativeAllocations\":{\"weightType\":\"bytes\",");
    processed_column(output, "time", list.count, output_ms(output, list.items[i].time_ns));
    processed_column(output, "weight", list.count, write_bytes(output, list.items[i].bytes));
    processed_column(output, "stack", list.count, write_stack(view, &list.items[i]));
    processed_column(output, "memoryAddress", list.count,
                     output_number(output, list.items[i].address));
    processed_column(output, "threadId", list.count, output_number(output, shown->thread->tid));
    processed_end_table(output, list.count);
    vec_free(&list);
}
