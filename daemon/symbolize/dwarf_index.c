/* Lines and inlined calls from DWARF. libdw's own searches are linear, so it keeps indices. */
#include "daemon/symbolize/dwarf_index.h"

#include <dwarf.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/base/map.h"
#include "daemon/base/sorted.h"
#include "daemon/symbolize/dwarf_file.h"

enum {
    NESTING_MAX = 128,
};

struct range {
    uint64_t start, end;
    Dwarf_Die die;
    size_t depth; /* of an inlined call: how many calls lie around it, its function included */
};

struct ranges {
    struct range *items;
    size_t count, capacity;
};

struct dwarf_index {
    struct dwarf_file file;
    struct ranges units;
    struct map children; /* a unit's functions, sorted, or a function's inlined calls, in order */
};

/* A linker leaves the code that it dropped at address 0 or 1. */
static void add_ranges(struct ranges *ranges, Dwarf_Die *die, size_t depth)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            vec_push(ranges, (struct range){start, end, *die, depth});
}

struct dwarf_index *dwarf_index_new(struct image *image, struct image *shared,
                                    enum missing_names *missing)
{
    struct dwarf_index *index = memory_new(sizeof *index);
    if ((*missing = dwarf_file_open(&index->file, image, shared))) {
        dwarf_index_free(index);
        return NULL;
    }

    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(index->file.dwarf, unit, &unit, NULL, NULL, &die, NULL);)
        if (die.addr && dwarf_tag(&die) != DW_TAG_type_unit)
            add_ranges(&index->units, &die, 0);
    vec_sort(&index->units, sorted_compare);
    return index;
}

void dwarf_index_free(struct dwarf_index *index)
{
    if (!index)
        return;
    map_each (entry, &index->children) {
        vec_free((struct ranges *)entry->pointer);
        free(entry->pointer);
    }
    map_free(&index->children);
    vec_free(&index->units);
    dwarf_file_close(&index->file);
    free(index);
}

uint64_t dwarf_index_weight(const struct dwarf_index *index)
{
    return index ? index->file.bytes : 0;
}

/* A function may be defined in a namespace, a class or another function; an inlined call, not. */
static bool may_hold(int tag, int wanted)
{
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block ||
        tag == wanted)
        return true;
    return wanted == DW_TAG_subprogram &&
           (tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
            tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
            tag == DW_TAG_enumeration_type);
}

static void collect(struct ranges *ranges, Dwarf_Die *root, int wanted)
{
    struct {
        Dwarf_Die die;
        size_t depth;
    } path[NESTING_MAX] = {{.depth = 1}};

    for (int top = dwarf_child(root, &path[0].die) ? -1 : 0; top >= 0;) {
        int tag = dwarf_tag(&path[top].die);
        if (tag == wanted)
            add_ranges(ranges, &path[top].die, path[top].depth);
        if (top + 1 < NESTING_MAX && may_hold(tag, wanted) &&
            !dwarf_child(&path[top].die, &path[top + 1].die)) {
            path[top + 1].depth = path[top].depth + (tag == wanted);
            top++;
            continue;
        }
        while (top >= 0 && dwarf_siblingof(&path[top].die, &path[top].die))
            top--;
    }
}

static struct ranges *children_of(struct dwarf_index *index, Dwarf_Die *die, int wanted)
{
    struct ranges *ranges = map_get_pointer(&index->children, (uintptr_t)die->addr);
    if (!ranges) {
        ranges = memory_new(sizeof *ranges);
        collect(ranges, die, wanted);
        if (wanted == DW_TAG_subprogram)
            vec_sort(ranges, sorted_compare);
        map_put_pointer(&index->children, (uintptr_t)die->addr, ranges);
    }
    return ranges;
}

static struct range *find_range(struct ranges *ranges, uint64_t address)
{
    struct range *range = sorted_floor(ranges, address);
    return range && address < range->end ? range : NULL;
}

static uint32_t number_of(const struct dwarf_file *file, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_file_attribute(file, die, name, &attribute), &number)
               ? 0
               : (uint32_t)number;
}

/* The number counts in the files of the unit that holds the attribute, which may be another. */
static const char *file_of(const struct dwarf_file *file, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Half version;
    Dwarf_Die unit, skeleton;
    Dwarf_Files *files;
    uint8_t type;

    if (dwarf_formudata(dwarf_file_attribute(file, die, name, &attribute), &number) ||
        dwarf_cu_info(attribute.cu, &version, &type, &unit, NULL, NULL, NULL, NULL) ||
        (!number && version < 5))
        return NULL;
    /* A .dwo file's own list lacks the folder, where it has a list at all. */
    if (type == DW_UT_split_compile &&
        !dwarf_cu_info(attribute.cu, NULL, NULL, NULL, &skeleton, NULL, NULL, NULL))
        unit = skeleton;
    return dwarf_getsrcfiles(&unit, &files, NULL) ? NULL : dwarf_filesrc(files, number, NULL, NULL);
}

/* glibc links its own calls to a function under a name of this form. */
static bool is_internal_alias(const char *name)
{
    return !strncmp(name, "__GI_", 5);
}

static struct source_call describe(const struct dwarf_file *file, Dwarf_Die *die)
{
    const char *plain_name = dwarf_file_text(file, die, DW_AT_name);
    const char *name = dwarf_file_text(file, die, DW_AT_linkage_name)
                           ?: dwarf_file_text(file, die, DW_AT_MIPS_linkage_name);
    return (struct source_call){.name = name && !is_internal_alias(name) ? name : plain_name,
                                .plain_name = plain_name,
                                .first_file = file_of(file, die, DW_AT_decl_file),
                                .first_line = number_of(file, die, DW_AT_decl_line)};
}

/* The inline parts of profd.h belong to the line that uses them. */
static bool is_hook(const struct dwarf_file *file, Dwarf_Die *die, const char *name)
{
    Dwarf_Attribute attribute;
    return name && strncmp(name, "profd_", 6) == 0 &&
           dwarf_file_attribute(file, die, DW_AT_artificial, &attribute);
}

/*
 * gcc splits a function, and may inline the second part into the first. That reads as a call of
 * itself from the very place of its name, where no real call can stand.
 */
static bool is_rejoined_part(const struct dwarf_file *file, Dwarf_Die *die,
                             const struct source_call *caller, const struct source_call *call)
{
    return call->name && caller->name && !strcmp(call->name, caller->name) &&
           number_of(file, die, DW_AT_call_line) == call->first_line &&
           number_of(file, die, DW_AT_call_column) == number_of(file, die, DW_AT_decl_column);
}

/* True if that settles the innermost call's line too. */
static bool find_calls(struct dwarf_index *index, struct range *function, uint64_t address,
                       struct source_place *place)
{
    const struct dwarf_file *file = &index->file;
    struct ranges *inlined = children_of(index, &function->die, DW_TAG_inlined_subroutine);
    size_t nesting = 1;

    place->function_start = function->start;
    place->function_size = function->end - function->start;
    place->calls[0] = describe(file, &function->die);
    vec_each (range, inlined) {
        if (address < range->start || address >= range->end || range->depth != nesting)
            continue;
        struct source_call *caller = &place->calls[place->depth - 1];
        struct source_call call = describe(file, &range->die);
        nesting++;
        if (is_rejoined_part(file, &range->die, caller, &call))
            continue;
        if (place->depth == SYMBOLIZE_DEPTH_MAX) {
            *caller = call; /* past the limit, the innermost call takes the last place */
            continue;
        }
        caller->file = file_of(file, &range->die, DW_AT_call_file);
        caller->line = number_of(file, &range->die, DW_AT_call_line);
        if (is_hook(file, &range->die, call.plain_name))
            return true;
        place->calls[place->depth++] = call;
    }
    return false;
}

/* libdw opens whatever the path names, and would wait for ever on a pipe. */
static bool is_regular_file(const char *folder, const char *name)
{
    char *path = memory_printf("%s/%s", *name == '/' ? "" : folder, name);
    struct stat status;
    bool regular = !stat(path, &status) && S_ISREG(status.st_mode);
    free(path);
    return regular;
}

/* The entry that holds a unit's functions: itself, or its .dwo file's. False if that is lost. */
static bool find_full_unit(struct dwarf_index *index, Dwarf_Die *unit, const char *folder,
                           Dwarf_Die *full)
{
    const char *split = dwarf_file_text(&index->file, unit, DW_AT_dwo_name)
                            ?: dwarf_file_text(&index->file, unit, DW_AT_GNU_dwo_name);
    *full = *unit;
    return !split ||
           (is_regular_file(folder ?: "", split) &&
            !dwarf_cu_info(unit->cu, NULL, NULL, NULL, full, NULL, NULL, NULL) && full->addr);
}

bool dwarf_index_find(struct dwarf_index *index, uint64_t address, struct source_place *place)
{
    struct range *unit = index ? find_range(&index->units, address) : NULL;
    if (!unit)
        return false;
    *place = (struct source_place){
        .folder = dwarf_file_text(&index->file, &unit->die, DW_AT_comp_dir), .depth = 1};
    if (dwarf_getsrcfiles(&unit->die, &place->files, &place->file_count))
        place->file_count = 0;

    Dwarf_Die full;
    place->lacks_split_file = !find_full_unit(index, &unit->die, place->folder, &full);
    struct range *function =
        place->lacks_split_file ? NULL
                                : find_range(children_of(index, &full, DW_TAG_subprogram), address);
    if (function && find_calls(index, function, address, place))
        return true;

    struct source_call *innermost = &place->calls[place->depth - 1];
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    int number;
    if (line && !dwarf_lineno(line, &number)) {
        innermost->file = dwarf_linesrc(line, NULL, NULL);
        innermost->line = number > 0 ? (uint32_t)number : 0;
    }
    return true;
}
