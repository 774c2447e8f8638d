/* Lines and inlined calls from DWARF. libdw's own searches are linear, so it keeps indices. */
#include "daemon/symbolize/dwarf_index.h"

#include <dwarf.h>
#include <string.h>

#include "daemon/base/map.h"
#include "daemon/base/sorted.h"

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
    Dwarf *dwarf, *shared;
    uint64_t weight;
    struct ranges units;
    struct map children; /* a unit's functions, sorted, or a function's inlined calls, in order */
};

/* libdw inflates every section that it knows when it opens a file, and these go unread. */
static void hide_unused_sections(struct image *image)
{
    static const char *const unused[] = {".debug_loc",     ".debug_loclists", ".debug_macro",
                                         ".debug_macinfo", ".debug_frame",    ".debug_pubnames",
                                         ".debug_aranges"};
    for (size_t i = 0; i < COUNT_OF(unused); i++) {
        Elf_Scn *section = image_find_section(image, unused[i]);
        GElf_Shdr header;
        if (gelf_getshdr(section, &header)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

/* libdw trusts each string to end inside its section. These bytes are a private copy. */
static void end_strings(struct image *image, const char *name)
{
    struct image_span span = image_section(image, image_find_section(image, name));
    if (span.size && span.bytes[span.size - 1])
        ((uint8_t *)span.bytes)[span.size - 1] = 0;
}

static Dwarf *open_dwarf(struct image *image)
{
    hide_unused_sections(image);
    end_strings(image, ".debug_info");
    end_strings(image, ".debug_str");
    end_strings(image, ".debug_line_str");
    /* These are inflated sooner here than by libdw. */
    image_section(image, image_find_section(image, ".debug_line"));
    image_section(image, image_find_section(image, ".debug_abbrev"));
    return dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
}

static uint64_t dwarf_bytes(struct image *image)
{
    uint64_t bytes = 0;
    GElf_Shdr header = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (strstr(image_section_name(image, section, &header), "debug_") &&
            header.sh_type != SHT_NOBITS)
            bytes += header.sh_size;
    return bytes;
}

/* A linker leaves the code that it dropped at address 0 or 1. */
static void add_ranges(struct ranges *ranges, Dwarf_Die *die, size_t depth)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start > 1 && start < end)
            vec_push(ranges, (struct range){start, end, *die, depth});
}

struct dwarf_index *dwarf_index_new(struct image *image, struct image *shared)
{
    Dwarf *dwarf = open_dwarf(image);
    if (!dwarf)
        return NULL;
    struct dwarf_index *index = memory_new(sizeof *index);
    index->dwarf = dwarf;
    if (shared && !(index->shared = open_dwarf(shared))) {
        dwarf_index_free(index);
        return NULL;
    }
    if (shared)
        dwarf_setalt(dwarf, index->shared);

    index->weight = dwarf_bytes(image) + (shared ? dwarf_bytes(shared) : 0);

    Dwarf_Die die;
    for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);)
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
    dwarf_end(index->dwarf);
    dwarf_end(index->shared);
    free(index);
}

uint64_t dwarf_index_weight(const struct dwarf_index *index)
{
    return index ? index->weight : 0;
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

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ? 0
                                                                                 : (uint32_t)number;
}

/* The number counts in the files of the unit that holds the attribute, which may be another. */
static const char *file_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Half version;
    Dwarf_Die unit;
    Dwarf_Files *files;

    if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) ||
        !dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (!number && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL))
        return NULL;
    return dwarf_filesrc(files, number, NULL, NULL);
}

static struct source_call describe(Dwarf_Die *die)
{
    const char *plain_name = text_of(die, DW_AT_name);
    return (struct source_call){
        .name = text_of(die, DW_AT_linkage_name) ?: text_of(die, DW_AT_MIPS_linkage_name) ?: plain_name,
        .plain_name = plain_name,
        .first_file = file_of(die, DW_AT_decl_file),
        .first_line = number_of(die, DW_AT_decl_line)};
}

/* The inline parts of profd.h belong to the line that uses them. */
static bool is_hook(Dwarf_Die *die)
{
    const char *name = text_of(die, DW_AT_name);
    return name && strncmp(name, "profd_", 6) == 0 &&
           dwarf_hasattr_integrate(die, DW_AT_artificial);
}

/* True if that settles the innermost call's line too. */
static bool find_calls(struct dwarf_index *index, struct range *function, uint64_t address,
                       struct source_place *place)
{
    struct ranges *inlined = children_of(index, &function->die, DW_TAG_inlined_subroutine);

    place->function_start = function->start;
    place->function_size = function->end - function->start;
    place->calls[0] = describe(&function->die);
    vec_each (call, inlined) {
        if (address < call->start || address >= call->end || call->depth != place->depth)
            continue;
        if (place->depth < SYMBOLIZE_DEPTH_MAX) {
            struct source_call *caller = &place->calls[place->depth - 1];
            caller->file = file_of(&call->die, DW_AT_call_file);
            caller->line = number_of(&call->die, DW_AT_call_line);
        }
        if (place->depth < SYMBOLIZE_DEPTH_MAX && is_hook(&call->die))
            return true;
        /* Past the limit, the innermost call takes the last place. */
        place->calls[place->depth < SYMBOLIZE_DEPTH_MAX ? place->depth : SYMBOLIZE_DEPTH_MAX - 1] =
            describe(&call->die);
        place->depth++;
    }
    if (place->depth > SYMBOLIZE_DEPTH_MAX)
        place->depth = SYMBOLIZE_DEPTH_MAX;
    return false;
}

bool dwarf_index_find(struct dwarf_index *index, uint64_t address, struct source_place *place)
{
    struct range *unit = index ? find_range(&index->units, address) : NULL;
    if (!unit)
        return false;
    *place = (struct source_place){.folder = text_of(&unit->die, DW_AT_comp_dir), .depth = 1};
    if (dwarf_getsrcfiles(&unit->die, &place->files, &place->file_count))
        place->file_count = 0;

    struct range *function = find_range(children_of(index, &unit->die, DW_TAG_subprogram), address);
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
