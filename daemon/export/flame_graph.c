/* Writes a flame graph as one SVG file: threads, their states, and the stacks in each state. */
#include <stdarg.h>

#include "daemon/base/embedded.h"
#include "daemon/base/text.h"
#include "daemon/export/job.h"
#include "daemon/model/call_tree.h"
#include "daemon/model/filter.h"
#include "daemon/model/short_name.h"

enum {
    BOXES_MAX = 20000,
    ROW_HEIGHT = 17,
    LINE_HEIGHT = 18,
    NOTE_COLUMNS = 150,
    LEGEND_STEP = 100,
};

/* Two shades, so that neighbours differ. The last is for what has no state. */
static const char *const fills[WIRE_STATE_COUNT + 1][2] = {
    [WIRE_STATE_USER] = {"#8ab8f5", "#a3c8f8"},      [WIRE_STATE_KERNEL] = {"#f7a660", "#f9b981"},
    [WIRE_STATE_PREEMPTED] = {"#f2d649", "#f5e078"}, [WIRE_STATE_LOCK] = {"#f2879a", "#f5a1b0"},
    [WIRE_STATE_IDLE] = {"#d9dee6", "#e6eaef"},      [WIRE_STATE_COUNT] = {"#c3bdd6", "#d1cce0"},
};

struct graph {
    struct output *output;
    const struct metric *metric;
    struct names *names;
    struct call_tree tree;
    uint64_t least; /* narrower boxes are left out */
    unsigned y;     /* of the root, which is the lowest row */
};

__attribute__((format(printf, 2, 3))) static void put_markup(struct graph *graph,
                                                             const char *format, ...)
{
    char markup[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(markup, sizeof markup, format, arguments);
    va_end(arguments);
    output_text(graph->output, markup);
}

static void put_text(struct graph *graph, const char *text)
{
    char *printable = text_printable_new(text);

    for (const char *at = printable; *at; at++) {
        /* XML allows neither U+FFFE nor U+FFFF. */
        if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3)) {
            output_text(graph->output, "\xef\xbf\xbd");
            at += 2;
        } else if (strchr("<>&\"", *at)) {
            put_markup(graph, "&#%d;", *at);
        } else {
            output_bytes(graph->output, at, 1);
        }
    }
    free(printable);
}

static void add_lines(json_t *lines, const char *prefix, const char *text)
{
    char *whole = memory_printf("%s%s", prefix, text);

    for (const char *at = whole; *at;) {
        size_t length = text_length_within(at, NOTE_COLUMNS);
        const char *space = at[length] ? memrchr(at, ' ', length) : NULL;
        length = space ? (size_t)(space - at) + 1 : length;
        json_array_append_new(lines, json_stringn(at, length));
        at += length;
    }
    free(whole);
}

/* All that a reader must know to trust the picture. */
static json_t *remarks_new(const struct graph *graph, const struct export *export)
{
    const struct model *model = graph->names->model;
    json_t *lines = json_array(), *warnings = quality_warnings_new(&model->quality), *warning;
    char *filter = filter_words_new(&model->filter);
    size_t i;

    if (*filter)
        add_lines(lines, "Only ", filter);
    json_array_foreach (warnings, i, warning)
        add_lines(lines, "Warning: ", json_string_value(warning));
    if (export->thinned)
        add_lines(lines, "Note: ", export->thinned);
    if (graph->least > 1)
        add_lines(lines, "Note: boxes are left out that are narrower than ",
                  graph->metric->unit->text(graph->least).text);
    json_decref(warnings);
    free(filter);
    return lines;
}

static void put_heading(struct graph *graph, json_t *remarks)
{
    const struct model *model = graph->names->model;
    json_t *remark;
    size_t i;

    put_markup(graph, "<text x=\"8\" y=\"22\" font-size=\"16\">");
    put_text(graph, model->meta.name);
    put_markup(graph, " (%s): %s from %.3f s on, by %s</text>\n", model->meta.id,
               units_duration_text(model->to_ns - model->from_ns).text,
               (double)model->from_ns / 1e9, graph->metric->words);
    for (int state = 0; state < WIRE_STATE_COUNT; state++)
        put_markup(graph,
                   "<rect x=\"%d\" y=\"34\" width=\"12\" height=\"12\" fill=\"%s\"/>"
                   "<text x=\"%d\" y=\"44\">%s</text>\n",
                   8 + state * LEGEND_STEP, fills[state][0], 24 + state * LEGEND_STEP,
                   model_state_name(state));
    put_markup(graph, "<text id=\"status\" x=\"8\" y=\"64\"></text>\n");
    json_array_foreach (remarks, i, remark) {
        put_markup(graph, "<text x=\"8\" y=\"%zu\" fill=\"#a4262c\">", 64 + (i + 1) * LINE_HEIGHT);
        put_text(graph, json_string_value(remark));
        put_markup(graph, "</text>\n");
    }
}

/* A box is an svg element, which clips its label, so the picture needs no script to be read. */
static void put_box(struct graph *graph, const struct call_tree_node *node, uint64_t start)
{
    double whole = (double)MAX(graph->tree.nodes.items[0].total, 1);
    double share = node->depth ? 100 * (double)node->total / whole : 100;
    const char *name = call_tree_name(graph->names, node);
    size_t fill = node->kind < CALL_TREE_STATE ? WIRE_STATE_COUNT : node->state;

    put_markup(graph, "<svg x=\"%.6f%%\" width=\"%.6f%%\" y=\"%u\" height=\"%d\"><title>",
               100 * (double)start / whole, share, graph->y - node->depth * ROW_HEIGHT,
               ROW_HEIGHT - 1);
    put_text(graph, name);
    put_markup(graph,
               ": %s, %.2f%%</title><rect width=\"100%%\" height=\"100%%\" fill=\"%s\" "
               "stroke=\"#fff\" stroke-width=\".5\"/>"
               "<text x=\"3\" y=\"12\"%s>",
               graph->metric->unit->text(node->total).text, share, fills[fill][strlen(name) % 2],
               share < 1.5 ? " display=\"none\"" : "");
    char *label = node->kind == CALL_TREE_FUNCTION ? short_name_new(name) : NULL;
    put_text(graph, label ?: name);
    put_markup(graph, "</text></svg>\n");
    free(label);
}

static void put_boxes(struct graph *graph, uint32_t depth)
{
    uint64_t *starts = memory_new((depth + 2) * sizeof *starts); /* of the next box in each row */
    uint32_t at = 0;

    put_markup(graph, "<g id=\"boxes\">\n");
    do {
        const struct call_tree_node *node = &graph->tree.nodes.items[at];
        put_box(graph, node, starts[node->depth]);
        starts[node->depth + 1] = starts[node->depth];
        starts[node->depth] += node->total;
    } while ((at = call_tree_next(&graph->tree, at, graph->least)));
    put_markup(graph, "</g>\n");
    free(starts);
}

void flame_graph_write(const struct export *export, struct output *output)
{
    struct graph graph = {.output = output,
                          .metric = export->options.metric ?: &metrics[METRIC_WALL],
                          .names = export_names_new(export, export->models.items[0])};
    uint32_t depth = 0;

    call_tree_build(&graph.tree, graph.names, graph.metric, CALL_TREE_BY_THREAD);
    graph.least = call_tree_threshold(&graph.tree, BOXES_MAX);
    vec_each (node, &graph.tree.nodes)
        depth = node->total >= graph.least ? MAX(depth, node->depth) : depth;
    json_t *remarks = remarks_new(&graph, export);
    graph.y = 76 + (unsigned)json_array_size(remarks) * LINE_HEIGHT + depth * ROW_HEIGHT;

    put_markup(
        &graph,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<svg xmlns=\"http://www.w3.org/2000/svg\" "
        "width=\"100%%\" height=\"%u\" font-family=\"sans-serif\" font-size=\"12\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        graph.y + 2 * ROW_HEIGHT);
    put_heading(&graph, remarks);
    put_boxes(&graph, depth);
    put_markup(&graph, "<script><![CDATA[\n");
    output_text(output, embedded_flame_graph->bytes);
    put_markup(&graph, "]]></script>\n</svg>\n");
    json_decref(remarks);
    call_tree_free(&graph.tree);
    names_free(graph.names);
}
