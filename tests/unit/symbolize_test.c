/* Names: of the C library's functions, of stubs, of mangled symbols, and of remapped paths. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>

#include "daemon/binary/image.h"
#include "daemon/cpu/cpu.h"
#include "daemon/symbolize/demangle.h"
#include "daemon/symbolize/kernel.h"
#include "daemon/symbolize/settings.h"
#include "tests/unit/specimen.h"

struct opened {
    struct binary_cache *cache;
    struct symbolizer *symbolizer;
    struct symbols *symbols;
    struct image image;
};

static struct opened open_names(const char *path)
{
    struct opened opened = {.cache = binary_cache_new("/nonexistent")};
    struct binary *binary = binary_cache_adopt(opened.cache, open(path, O_RDONLY));
    opened.symbolizer = symbolizer_new(opened.cache, NULL);
    opened.symbols = symbols_open(opened.symbolizer, binary_id(binary), path);
    assert_true(binary_open_image(binary, &opened.image));
    binary_release(binary);
    return opened;
}

static void close_names(struct opened *opened)
{
    image_close(&opened->image);
    symbols_close(opened->symbols);
    symbolizer_free(opened->symbolizer);
    binary_cache_free(opened->cache);
}

/* Takes the text. */
static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text ?: "", expected);
    free(text);
}

/* None of the functions that it is asked about calls itself. */
static void assert_no_inlined_alias(struct symbols *symbols, uint64_t start, uint64_t size)
{
    for (uint64_t address = start; address < start + size; address++) {
        struct symbolize_result result;
        symbols_lookup(symbols, address, &result);
        for (size_t i = 1; i < result.depth; i++) {
            assert_string_not_equal(result.calls[i].function, result.calls[0].function);
            assert_null(strstr(result.calls[i].function, "__GI_"));
        }
    }
}

static void libc_functions_have_their_public_names_and_lines_from_its_debug_package(void **state)
{
    (void)state;
    static const char *const names[] = {"read", "malloc", "free", "nanosleep", "pthread_cond_wait"};
    void *library = dlopen("libc.so.6", RTLD_NOW);
    Dl_info info;

    assert_true(dladdr(dlsym(library, "read"), &info));
    struct opened opened = open_names(info.dli_fname);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t address = (uintptr_t)dlsym(library, names[i]) - (uintptr_t)info.dli_fbase;
        struct symbolize_result result;
        symbols_lookup(opened.symbols, address + 5, &result);
        assert_string_equal(result.calls[0].function ?: "", names[i]);
        assert_int_equal(result.function_start, address);
        assert_non_null(result.calls[0].file);
        assert_true(result.calls[0].line);
        assert_no_inlined_alias(opened.symbols, address, result.function_size);
    }
    close_names(&opened);
    dlclose(library);
}

static void stubs_are_named_for_their_targets_and_padding_for_nothing(void **state)
{
    (void)state;
    char *path = specimen_path_new("frames_plain");
    struct opened opened = open_names(path);
    struct image_span text =
        image_section(&opened.image, image_find_section(&opened.image, ".text"));
    size_t in_stub = 0, unnamed = 0;

    for (uint64_t address = 0; address < text.address + text.size; address++) {
        struct symbolize_result result;
        symbols_lookup(opened.symbols, address, &result);
        const char *name = result.calls[0].function;
        in_stub += name && !strcmp(name, "qsort@plt");
        unnamed += !name && address >= text.address;
        assert_true(!name || address - result.function_start < result.function_size);
    }
    assert_int_equal(in_stub, 16);
    assert_true(unnamed);
    close_names(&opened);
    free(path);
}

static void cxx_and_rust_names_are_demangled(void **state)
{
    (void)state;
    assert_text(demangle_new("_ZN3geo5Shape4areaEi"), "geo::Shape::area(int)");
    assert_text(demangle_new("_Z3maxIiET_S0_S0_.isra.0"), "max<int>(int, int)");
    assert_text(demangle_new("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42"), "core::fmt::write");
    assert_text(demangle_new("_RNvNtCs1234_7mycrate3foo3bar"), "mycrate::foo::bar");
    assert_text(demangle_new("burn.constprop.0.isra.0"), "burn");
    assert_text(demangle_new("main.part.run"), "main.part.run");
    assert_text(demangle_new("_Z\xff"), "_Z\xef\xbf\xbd");
}

static void clones_have_the_name_of_their_function(void **state)
{
    (void)state;
    assert_text(demangle_new("_ZL4leafv.__uniq.123456789012345678901234567890123456789"), "leaf()");
    assert_text(demangle_new("_Z4leafv.cold"), "leaf()");
    assert_text(demangle_new("leaf.cold.1"), "leaf");
    assert_text(demangle_new("leaf.part.0.cold"), "leaf");
    assert_text(demangle_new("leaf.localalias"), "leaf");
    assert_text(demangle_new("leaf.colder"), "leaf.colder");
    assert_text(demangle_new("main._omp_fn.0"), "main._omp_fn.0");
}

static void rust_names_outside_ascii_are_spelled_out(void **state)
{
    (void)state;
    assert_text(demangle_new("_ZN1r13gr$uf6$$udf$e17h0123456789abcdefE"), "r::größe");
    assert_text(demangle_new("_ZN32_$LT$$u6570$..a$C$$u1f980$$GT$$z1f17h0123456789abcdefE"),
                "<数::a,🦀>$z::f");
}

/* Of app::run<ARGUMENT, ARGUMENT, ...>(long). */
static char *demangled_template_new(const char *argument, int count)
{
    struct bytes name = {0};
    bytes_append(&name, "_ZN3app3runIJ", 13);
    while (count--)
        bytes_append(&name, argument, strlen(argument));
    bytes_append(&name, "EEEvl", 6);
    char *text = demangle_new((const char *)name.items);
    vec_free(&name);
    return text;
}

static void long_name_is_demangled_and_a_huge_one_outlined(void **state)
{
    (void)state;
    char *text = demangled_template_new("9Component", 300);
    assert_memory_equal(text, "app::run<Component, Component, ", 31);
    assert_string_equal(strrchr(text, ','), ", Component>(long)");
    free(text);
    assert_text(demangled_template_new("9Component", 3000), "app::run<...>");
    assert_text(demangled_template_new("1AIRT_E", 2000), "app::run<...>");
}

static void name_nested_as_deep_as_it_is_long_is_survived(void **state)
{
    (void)state;
    char name[16000] = "_Z1f";
    memset(name + 4, 'P', sizeof name - 6);
    name[sizeof name - 2] = 'i';
    char *text = demangle_new(name);
    assert_true(strlen(text) <= DEMANGLE_BYTES_MAX);
    free(text);
}

static void name_that_expands_without_bound_is_cut(void **state)
{
    (void)state;
    char name[1024] = "_Z1f1AIiiE";
    for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        snprintf(name + strlen(name), 16, "S_IS%c_S%c_E", *last, *last);
    char *text = demangle_new(name);
    assert_memory_equal(text, "f(A<int, int>, A<A<", 19);
    assert_int_equal(strlen(text), 4096);
    free(text);
}

static void source_maps_match_whole_folders_in_order(void **state)
{
    (void)state;
    const char *const maps[] = {"/build/a/=/one/", "/build=/two", ".=/three", NULL};
    struct settings settings;

    settings_init(&settings, &(struct symbolize_options){.source_maps = maps});
    assert_text(settings_remap_new(&settings, "/build/a/x.c"), "/one/x.c");
    assert_text(settings_remap_new(&settings, "/build/ab/x.c"), "/two/ab/x.c");
    assert_text(settings_remap_new(&settings, "/builder/x.c"), "");
    assert_text(settings_remap_new(&settings, "./io/x.c"), "/three/io/x.c");
    assert_text(settings_remap_new(&settings, "io/x.c"), "/three/io/x.c");
    settings_free(&settings);
}

static void kernel_is_named_only_where_its_addresses_are_shown(void **state)
{
    (void)state;
    struct kernel_symbols *symbols = kernel_symbols_new();
    FILE *list = fopen("/proc/kallsyms", "r");
    char line[1024];
    uint64_t start = 0;

    while (list && !start && fgets(line, sizeof line, list))
        start = strstr(line, " T vfs_read\n") ? strtoull(line, NULL, 16) : 0;
    assert_string_equal(kernel_symbol_at(symbols, start + 1) ?: "", start ? "vfs_read" : "");
    assert_null(kernel_symbol_at(symbols, 0x400000));
    if (list)
        fclose(list);
    kernel_symbols_free(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc_functions_have_their_public_names_and_lines_from_its_debug_package),
        cmocka_unit_test(stubs_are_named_for_their_targets_and_padding_for_nothing),
        cmocka_unit_test(cxx_and_rust_names_are_demangled),
        cmocka_unit_test(clones_have_the_name_of_their_function),
        cmocka_unit_test(rust_names_outside_ascii_are_spelled_out),
        cmocka_unit_test(long_name_is_demangled_and_a_huge_one_outlined),
        cmocka_unit_test(name_nested_as_deep_as_it_is_long_is_survived),
        cmocka_unit_test(name_that_expands_without_bound_is_cut),
        cmocka_unit_test(source_maps_match_whole_folders_in_order),
        cmocka_unit_test(kernel_is_named_only_where_its_addresses_are_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
