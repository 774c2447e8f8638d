/* The functions behind each frame of a model, inlined calls included. */
#ifndef PROFD_MODEL_NAMES_H
#define PROFD_MODEL_NAMES_H

#include "daemon/model/model.h"
#include "daemon/model/tally.h"
#include "daemon/symbolize/symbolize.h"

/* Text here is a number in names.strings, where 0 is "". */
struct names_function {
    uint32_t name;
    uint32_t library; /* a file's name, "[jit]" or "[kernel]"; 0 for a label */
    uint32_t file, first_line;
    uint32_t frame;    /* one in which it appears */
    uint32_t namesake; /* the first function of this name and library, whatever its file */
};

struct names_call {
    uint32_t function;
    uint32_t line; /* 0 if unknown */
};

struct names_frame {
    uint32_t first_call, depth;             /* the real function, then those inlined into it */
    uint64_t function_start, function_size; /* of a native frame; the size may be 0 */
    enum missing_names missing;
};

/* A stack by names alone: stacks that differ only in their lines have one path. */
struct names_path {
    uint32_t parent;   /* 0 at the root */
    uint32_t function; /* a namesake */
};

struct names {
    const struct model *model;
    struct intern strings;
    VEC(struct names_function) functions;
    VEC(struct names_call) calls;
    struct names_frame *frames; /* by the model's frame */
    struct map namesake_of, function_of;
    struct tally paths; /* made when the first is asked for */
    uint32_t *path_of;
};

/* Slow: it reads the binaries' symbols. The model must outlive it. */
struct names *names_new(const struct model *model, struct symbolizer *symbolizer);
/* Names a frame that lies in no binary, though no stack of the model may hold it. */
void names_add_plain(struct names *names, uint32_t frame);
void names_free(struct names *names); /* takes NULL */

static inline const char *names_text(const struct names *names, uint32_t string)
{
    return names->strings.texts.items[string];
}

/* The path of a stack; 0 for none. */
uint32_t names_path_of(struct names *names, uint32_t stack);

static inline struct names_path names_path(const struct names *names, uint32_t path)
{
    uint64_t key = names->paths.items[path].key;
    return (struct names_path){(uint32_t)(key >> 32), (uint32_t)key};
}

static inline const char *names_function_name(const struct names *names, uint32_t function)
{
    return names_text(names, names->functions.items[function].name);
}

/* The origin of a frame that lies in a binary, else NULL. */
static inline const struct store_origin_row *names_binary(const struct model *model, uint32_t frame)
{
    const struct store_origin_row *origin =
        &model->tables.origins.items[model->tables.frames.items[frame].origin];
    return origin->kind == STORE_FRAME_NATIVE ? origin : NULL;
}

static inline bool names_is_script(const struct names *names, uint32_t function)
{
    const struct store_tables *tables = &names->model->tables;
    uint32_t origin = tables->frames.items[names->functions.items[function].frame].origin;
    return tables->origins.items[origin].kind == STORE_FRAME_SCRIPT;
}

/* Of its code, whatever its thread was doing: User or Kernel. */
enum wire_state names_category(const struct model *model, uint32_t frame);

/* The function, the line and the library of any other frame, which need no symbols. */
struct symbolize_call names_plain(const struct model *model, uint32_t frame, const char **library);

#endif
