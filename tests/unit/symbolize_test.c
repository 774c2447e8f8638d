/* Names: of the C library's functions, of stubs, of mangled symbols, and of remapped paths. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>

#include "daemon/binary/cpu.h"
#include "daemon/binary/image.h"
#include "daemon/symbolize/demangle.h"
#include "daemon/symbolize/kernel.h"
#include "daemon/symbolize/settings.h"
#include "tests/unit/specimen.h"

struct opened {
    struct shelf *shelf;
    struct symbolizer *symbolizer;
    struct symbols *symbols;
    struct image image;
};

static struct opened open_names(const char *path)
{
    struct opened opened = {.shelf = shelf_new("/nonexistent")};
    struct binary *binary = shelf_adopt(opened.shelf, open(path, O_RDONLY));
    opened.symbolizer = symbolizer_new(opened.shelf, NULL);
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
    shelf_free(opened->shelf);
}

/* Takes the text. */
static void assert_text(char *text, const char *expected)
{
    assert_string_equal(text ?: "", expected);
    free(text);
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
    assert_int_equal(in_stub, CPU_STUB_SIZE);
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
        cmocka_unit_test(name_that_expands_without_bound_is_cut),
        cmocka_unit_test(source_maps_match_whole_folders_in_order),
        cmocka_unit_test(kernel_is_named_only_where_its_addresses_are_shown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
