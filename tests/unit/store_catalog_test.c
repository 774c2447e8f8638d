/* Recordings in the data folder: saved, listed, found, recovered and deleted. */
#include <sys/stat.h>

#include "tests/unit/store_fixture.h"

static void create(struct fixture *f, const char *id, uint64_t wall_ns)
{
    struct store_meta meta = {.start_wall_ns = wall_ns};
    snprintf(meta.id, sizeof meta.id, "%s", id);
    assert_int_equal(store_recording_create(f->data, &meta, &f->error), 0);
}

static void assert_finds(struct fixture *f, const char *prefix, const char *id)
{
    struct store_meta meta;
    assert_int_equal(store_recording_find(f->data, prefix, &meta, &f->error), 0);
    assert_string_equal(meta.id, id);
    store_meta_free(&meta);
}

static void assert_refuses(struct fixture *f, const char *prefix, int code, const char *words)
{
    struct store_meta meta;
    assert_int_equal(store_recording_find(f->data, prefix, &meta, &f->error), code);
    assert_non_null(strstr(f->error.text, words));
}

static void a_meta_comes_back_as_it_was_saved(void **state)
{
    struct fixture *f = *state;
    struct store_meta loaded, saved = {.id = "first",
                                       .name = "a \"b\"\xff",
                                       .pid = UINT32_MAX,
                                       .start_ns = 1,
                                       .start_wall_ns = UINT64_MAX,
                                       .end_ns = 3,
                                       .interval_ns = 4,
                                       .samples = 5,
                                       .lost = 6,
                                       .pinned = true};
    vec_push(&saved.triggers, (struct store_trigger){7, 8, 9, 10, "slow"});
    assert_int_equal(store_recording_save(f->data, &saved, &f->error), 0);
    assert_int_equal(store_recording_load(f->data, "first", &loaded, &f->error), 0);

    json_t *before = store_meta_json_new(&saved), *after = store_meta_json_new(&loaded);
    assert_true(json_equal(before, after));
    assert_string_equal(loaded.name, "a \"b\"\xef\xbf\xbd");
    assert_int_equal(loaded.triggers.items[0].to_ns, 10);
    json_decref(before);
    json_decref(after);
    store_meta_free(&saved);
    store_meta_free(&loaded);
}

static void recordings_are_found_by_a_unique_prefix(void **state)
{
    struct fixture *f = *state;
    create(f, "ab", 3);
    create(f, "abc", 4);
    create(f, "axe", 2);
    assert_finds(f, NULL, "abc");
    assert_finds(f, " AX\r\n", "axe");
    assert_finds(f, "ab", "ab");
    assert_refuses(f, "a", -ENOTUNIQ, "3 recordings start with 'a'");
    assert_refuses(f, "..", -ENOENT, "no recording starts with '..'");
    assert_refuses(f, "\x1b[2J", -ENOENT, "'\xef\xbf\xbd[2J'");
    assert_refuses(f, " ", -EINVAL, "empty");

    struct store_catalog catalog;
    assert_int_equal(store_catalog_load(f->data, &catalog, &f->error), 0);
    const char *const order[] = {"abc", "ab", "axe", "first"};
    assert_int_equal(catalog.count, COUNT_OF(order));
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_string_equal(catalog.items[i].id, order[i]);
        assert_int_equal(catalog.items[i].live, i == 3);
    }
    store_catalog_free(&catalog);
}

static void a_damaged_or_missing_meta_does_not_lose_the_recording(void **state)
{
    struct fixture *f = *state;
    append_seconds(f, 0, 40);
    store_append(f->writer, &(struct store_record){
                                .type = STORE_QUALITY, .time_ns = second(40), .values = {40, 2}});
    close_writer(f);
    char *path = memory_printf("%s/meta.json", f->folder);
    for (int missing = 0; missing < 2; missing++) {
        assert_int_equal(missing ? unlink(path) : truncate(path, 20), 0);
        struct store_meta meta;
        assert_int_equal(store_recording_find(f->data, NULL, &meta, &f->error), 0);
        assert_true(meta.recovered && meta.keep);
        assert_int_equal(meta.start_ns, second(0));
        assert_int_equal(meta.end_ns, second(40));
        assert_int_equal(meta.samples, 40);
        assert_int_equal(meta.lost, 2);
        store_meta_free(&meta);
    }
    free(path);
}

static void only_a_finished_recording_is_deleted(void **state)
{
    struct fixture *f = *state;
    append_seconds(f, 0, 2);
    assert_int_equal(store_recording_delete(f->data, "first", &f->error), -EBUSY);
    assert_int_equal(store_recording_delete(f->data, "..", &f->error), -ENOENT);
    close_writer(f);
    assert_int_equal(store_recording_delete(f->data, "first", &f->error), 0);
    assert_refuses(f, NULL, -ENOENT, "no recordings yet");
}

static ino_t synced[16];
static size_t synced_count;

/* Takes the place of libc's for this whole program. */
int fsync(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    synced[synced_count++ % COUNT_OF(synced)] = status.st_ino;
    return 0;
}

static void a_sync_reaches_every_file_and_folder_that_a_recording_needs(void **state)
{
    struct fixture *f = *state;
    const char *const names[] = {"00000001.log", "00000002.log",   "meta.json",          ".", "..",
                                 "../..",        "../../binaries", "../../binaries/abcd"};
    struct store_frame frame = {
        .origin = store_origin_get(f->writer, STORE_FRAME_NATIVE, "/bin/x", "abcd")};
    int folder = open(f->folder, O_RDONLY);

    assert_int_equal(mkdirat(folder, "../../binaries", 0700), 0);
    assert_int_equal(mknodat(folder, "../../binaries/abcd", S_IFREG | 0600, 0), 0);
    store_append(f->writer, &(struct store_record){.type = STORE_SLICE,
                                                   .time_ns = second(0),
                                                   .frames = &frame,
                                                   .frame_count = 1});
    store_origin_release(frame.origin);
    append_seconds(f, 0, 40);
    close_writer(f);
    assert_int_equal(store_recording_sync(f->data, "first", &f->error), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        assert_int_equal(fstatat(folder, names[i], &status, 0), 0);
        assert_non_null(memmem(synced, sizeof synced, &status.st_ino, sizeof status.st_ino));
    }
    close(folder);
}

static void stored_files_are_for_their_owner_alone(void **state)
{
    struct fixture *f = *state;
    append_seconds(f, 0, 1);
    const char *const names[] = {"..", ".", "meta.json", "00000001.log"};
    int folder = open(f->folder, O_RDONLY);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        assert_int_equal(fstatat(folder, names[i], &status, 0), 0);
        assert_int_equal(status.st_mode & 0777, i < 2 ? 0700 : 0600);
    }
    close(folder);
}

static void assert_data_folder(const char *name, const char *value, const char *expected)
{
    char *data;
    struct error error;
    setenv(name, value, 1);
    assert_int_equal(store_data_folder_new(&data, &error), 0);
    assert_string_equal(data, expected);
    free(data);
}

static void the_data_folder_follows_the_environment(void **state)
{
    struct fixture *f = *state;
    char *data;
    clearenv();
    assert_int_equal(store_data_folder_new(&data, &f->error), -ENOENT);
    assert_data_folder("HOME", "/home/me", "/home/me/.local/state/profd");
    assert_data_folder("XDG_STATE_HOME", "relative", "/home/me/.local/state/profd");
    assert_data_folder("XDG_STATE_HOME", "/state", "/state/profd");
    assert_data_folder("PROFD_DATA_DIR", "", "/state/profd");
    assert_data_folder("PROFD_DATA_DIR", "~/my profiles", "/home/me/my profiles");

    assert_int_equal(store_data_folder_make("/dev/null/profd", &f->error), -ENOTDIR);
    assert_non_null(strstr(f->error.text, "set PROFD_DATA_DIR"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_meta_comes_back_as_it_was_saved),
        STORE_TEST(recordings_are_found_by_a_unique_prefix),
        STORE_TEST(a_damaged_or_missing_meta_does_not_lose_the_recording),
        STORE_TEST(only_a_finished_recording_is_deleted),
        STORE_TEST(a_sync_reaches_every_file_and_folder_that_a_recording_needs),
        STORE_TEST(stored_files_are_for_their_owner_alone),
        STORE_TEST(the_data_folder_follows_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
