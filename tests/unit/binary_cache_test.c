/* The cache, and the binaries on it, as their files change or rot. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include "daemon/binary/fde_index.h"
#include "tests/unit/exercise.h"

struct bench {
    char folder[32];
    struct binary_cache *cache;
    struct bytes program;
};

static bool used_if_context(const char *id, void *context)
{
    (void)id;
    return context;
}

static int set_up(void **state)
{
    struct bench *bench = *state = memory_new(sizeof *bench);
    *bench = (struct bench){.folder = "/tmp/profd-cache-XXXXXX",
                            .program = specimen_read("frames_plain")};
    bench->cache = binary_cache_new(mkdtemp(bench->folder));
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    binary_cache_sweep(bench->cache, used_if_context, NULL);
    int status = rmdir(bench->folder);
    binary_cache_free(bench->cache);
    vec_free(&bench->program);
    free(bench);
    return status;
}

static void restart(struct bench *bench)
{
    binary_cache_free(bench->cache);
    bench->cache = binary_cache_new(bench->folder);
}

static struct binary *adopt_program(struct bench *bench)
{
    return binary_cache_adopt(bench->cache,
                              specimen_file(bench->program.items, bench->program.count));
}

/* As a client sends a library that is no longer on disk. */
static struct binary *adopt_without_sections(struct bench *bench, struct bytes file)
{
    Elf64_Ehdr header;
    memcpy(&header, file.items, sizeof header);
    header.e_shoff = header.e_shnum = 0;
    int fd = specimen_file(file.items, file.count);
    assert_int_equal(pwrite(fd, &header, sizeof header, 0), sizeof header);
    return binary_cache_adopt(bench->cache, fd);
}

/* Takes the reference. */
static void keep(struct bench *bench, struct binary *binary, char id[BINARY_ID_SIZE])
{
    snprintf(id, BINARY_ID_SIZE, "%s", binary_id(binary));
    binary_cache_want(bench->cache, binary);
    binary_release(binary);
    assert_int_equal(binary_cache_keep_wanted(bench->cache), 0);
    assert_false(binary_cache_has_wanted(bench->cache));
}

/* Takes the reference. */
static void assert_names_entry(struct binary *binary)
{
    assert_non_null(binary);
    assert_string_equal(binary_symbol_at(binary, binary_entry(binary)) ?: "", "_start");
    binary_release(binary);
}

static void kept_binary_is_private_and_outlives_its_file(void **state)
{
    struct bench *bench = *state;
    int fd = specimen_file(bench->program.items, bench->program.count);
    char id[BINARY_ID_SIZE], path[128];
    struct stat status;

    keep(bench, binary_cache_adopt(bench->cache, dup(fd)), id);
    assert_int_equal(ftruncate(fd, 0) | close(fd), 0);
    assert_names_entry(binary_cache_find(bench->cache, id));
    restart(bench);
    assert_names_entry(binary_cache_find(bench->cache, id));
    snprintf(path, sizeof path, "%s/%s", bench->folder, id);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void file_truncated_before_it_is_kept_gives_nothing_until_a_good_one_comes(void **state)
{
    struct bench *bench = *state;
    int fd = specimen_file(bench->program.items, bench->program.count);
    struct binary *binary = binary_cache_adopt(bench->cache, dup(fd));
    char id[BINARY_ID_SIZE];

    assert_int_equal(ftruncate(fd, 5000) | close(fd), 0);
    assert_null(binary_fde_index(binary));
    assert_null(binary_symbol_at(binary, binary_entry(binary)));
    keep(bench, binary, id);
    assert_names_entry(adopt_program(bench));
    assert_true(binary_cache_has_wanted(bench->cache));
    assert_int_equal(binary_cache_keep_wanted(bench->cache), 0);
}

static void complete_file_replaces_an_image_from_memory_and_not_the_reverse(void **state)
{
    struct bench *bench = *state;
    char id[BINARY_ID_SIZE], later_id[BINARY_ID_SIZE];

    keep(bench, adopt_without_sections(bench, bench->program), id);
    restart(bench);
    keep(bench, adopt_program(bench), later_id);
    assert_string_equal(id, later_id);
    restart(bench);
    assert_names_entry(adopt_without_sections(bench, bench->program));
}

static void library_without_sections_has_its_exports_and_unwind_table(void **state)
{
    struct bench *bench = *state;
    void *library = dlopen("libz.so.1", RTLD_NOW);
    Dl_info info;
    struct fde entry;

    assert_true(dladdr(dlsym(library, "inflate"), &info));
    struct bytes file = specimen_read_path(info.dli_fname);
    struct binary *binary = adopt_without_sections(bench, file);
    uint64_t address = (uintptr_t)info.dli_saddr - (uintptr_t)info.dli_fbase;
    assert_string_equal(binary_symbol_at(binary, address + 9) ?: "", "inflate");
    assert_true(fde_index_find(binary_fde_index(binary), address + 9, &entry));
    assert_int_equal(entry.start, address);
    binary_release(binary);
    vec_free(&file);
    dlclose(library);
}

static void files_without_a_build_id_are_told_apart_by_content(void **state)
{
    struct bench *bench = *state;
    vec_free(&bench->program);
    bench->program = specimen_read("frames_static");
    struct binary *first = adopt_program(bench), *same = adopt_program(bench);
    bench->program.items[bench->program.count / 2] ^= 1;
    struct binary *other = adopt_program(bench);

    assert_ptr_equal(first, same);
    assert_string_not_equal(binary_id(first), binary_id(other));
    binary_release(first);
    binary_release(same);
    binary_release(other);
}

static void sweep_spares_what_is_open_or_in_use(void **state)
{
    struct bench *bench = *state;
    char id[BINARY_ID_SIZE];

    keep(bench, adopt_program(bench), id);
    assert_int_equal(binary_cache_sweep(bench->cache, used_if_context, bench),
                     bench->program.count);
    struct binary *binary = binary_cache_find(bench->cache, id);
    assert_int_equal(binary_cache_sweep(bench->cache, used_if_context, NULL), bench->program.count);
    binary_release(binary);
    assert_int_equal(binary_cache_sweep(bench->cache, used_if_context, NULL), 0);
    assert_null(binary_cache_find(bench->cache, id));
}

static void what_is_no_elf_file_or_no_id_is_refused(void **state)
{
    struct bench *bench = *state;
    int ends[2];

    assert_int_equal(pipe(ends) | close(ends[1]), 0);
    assert_null(binary_cache_adopt(bench->cache, ends[0]));
    assert_int_equal(close(ends[0]), -1);
    assert_null(binary_cache_adopt(bench->cache, specimen_file("#!/bin/sh\n", 10)));
    assert_null(binary_cache_find(bench->cache, "../../bin/sh"));
}

static void damaged_files_are_survived(void **state)
{
    struct bench *bench = *state;
    size_t size = bench->program.count, accepted = 0;
    unsigned seed = 3;

    for (int round = 0; round < 600; round++) {
        uint8_t *copy = memory_copy(bench->program.items, size);
        for (int flips = 1 + round % 60; flips; flips--)
            copy[(size_t)rand_r(&seed) % size] = (uint8_t)rand_r(&seed);
        accepted += exercise_elf(copy, round % 10 ? size : (size_t)rand_r(&seed) % size);
        free(copy);
    }
    assert_true(accepted > 500);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(kept_binary_is_private_and_outlives_its_file),
        TEST(file_truncated_before_it_is_kept_gives_nothing_until_a_good_one_comes),
        TEST(complete_file_replaces_an_image_from_memory_and_not_the_reverse),
        TEST(library_without_sections_has_its_exports_and_unwind_table),
        TEST(files_without_a_build_id_are_told_apart_by_content),
        TEST(sweep_spares_what_is_open_or_in_use),
        TEST(what_is_no_elf_file_or_no_id_is_refused),
        TEST(damaged_files_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
