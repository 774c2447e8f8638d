/* The encoders, the files and the reports that an export makes. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <pty.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/base/bytes.h"
#include "daemon/export/job.h"
#include "daemon/report/diff.h"
#include "daemon/report/report.h"
#include "tests/unit/recording_maker.h"

#define HOSTILE "\"\\</script>\x1b[2J\n;\xe6\x97\xa5 (in x) (y:1)"

static int collect(void *context, const void *bytes, size_t size)
{
    bytes_append(context, bytes, size);
    return 0;
}

static size_t decode(enum export_encoding encoding, const struct bytes *in, uint8_t *out,
                     size_t room)
{
    z_stream gzip = {.next_in = in->items,
                     .avail_in = (uInt)in->count,
                     .next_out = out,
                     .avail_out = (uInt)room};

    if (encoding == EXPORT_ZSTD)
        return ZSTD_decompress(out, room, in->items, in->count);
    if (encoding == EXPORT_PLAIN) {
        memcpy(out, in->items, MIN(in->count, room));
        return in->count;
    }
    assert_int_equal(inflateInit2(&gzip, MAX_WBITS + 16), Z_OK);
    assert_int_equal(inflate(&gzip, Z_FINISH), Z_STREAM_END);
    inflateEnd(&gzip);
    return gzip.total_out;
}

static void any_bytes_survive_each_encoding(void **state)
{
    unsigned short seed[3] = {4, 5, 6};

    (void)state;
    for (int round = 0; round < 18; round++) {
        size_t size = round < 3 ? OUTPUT_BUFFER_SIZE : 1 + (size_t)nrand48(seed) % 600000;
        uint8_t *plain = memory_new(size), *back = memory_new(size + 1);
        struct bytes packed = {0};
        struct export_sink sink = {(enum export_encoding)(round % 3), collect, &packed};
        struct output *output = output_new(&sink, (struct model_progress){0});

        for (size_t i = 0; i < size; i++)
            plain[i] = (uint8_t)(nrand48(seed) % (round % 2 ? 4 : 256));
        for (size_t at = 0, part; at < size; at += part) {
            part = (size_t)nrand48(seed) % 200000;
            part = MIN(part, size - at);
            output_bytes(output, plain + at, part);
        }
        assert_int_equal(output_finish(output), 0);
        assert_int_equal(decode(sink.encoding, &packed, back, size + 1), size);
        assert_memory_equal(back, plain, size);
        vec_free(&packed);
        free(plain);
        free(back);
    }
}

static void milliseconds_are_written_to_the_nanosecond(void **state)
{
    unsigned short seed[3] = {7, 8, 9};

    (void)state;
    for (uint64_t round = 0, scale = 1; round < 200; round++, scale = scale * 10 % 99999999) {
        uint64_t ns = round ? (uint64_t)nrand48(seed) * scale : 0;
        struct bytes text = {0};
        struct output *output = output_new(&(struct export_sink){EXPORT_PLAIN, collect, &text},
                                           (struct model_progress){0});
        char expected[32];
        int length = snprintf(expected, sizeof expected, "%" PRIu64 ".%06" PRIu64, ns / 1000000,
                              ns % 1000000);

        while (expected[length - 1] == '0')
            length--;
        length -= expected[length - 1] == '.';
        output_ms(output, ns);
        assert_int_equal(output_finish(output), 0);
        assert_int_equal(text.count, length);
        assert_memory_equal(text.items, expected, text.count);
        vec_free(&text);
    }
}

static struct export *open_export(struct maker *maker, struct export_options options)
{
    const char *id = MAKER_ID;
    struct export *export;
    struct error error;

    options.data = maker->data;
    assert_int_equal(export_open(&options, &id, 1, &export, &error), 0);
    return export;
}

static json_t *exported_json_new(struct maker *maker, enum export_format format)
{
    struct export *export = open_export(maker, (struct export_options){.format = format});
    struct bytes text = {0};

    assert_int_equal(export_write(export, &(struct export_sink){EXPORT_PLAIN, collect, &text}), 0);
    json_t *json = json_loadb((char *)text.items, text.count,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
    assert_non_null(json);
    vec_free(&text);
    export_close(export);
    return json;
}

static void recording_with_nothing_in_it_still_has_a_thread(void **state)
{
    for (enum export_format format = EXPORT_GECKO; format <= EXPORT_PROCESSED; format++) {
        json_t *profile = exported_json_new(*state, format);
        assert_int_equal(json_array_size(json_object_get(profile, "threads")), 1);
        json_decref(profile);
    }
}

static uint64_t odd_number(unsigned short *seed)
{
    static const uint64_t scales[] = {1, 1, 1000, MS, 30 * MS, CLOCK_SECOND, UINT64_MAX / 4};
    uint64_t scale = scales[(size_t)nrand48(seed) % COUNT_OF(scales)];
    return (uint64_t)(nrand48(seed) % 5) * scale;
}

static void any_records_give_a_profile_and_a_report(void **state)
{
    static const char *const texts[] = {NULL, "a", "0x12", "GeckoMain", HOSTILE};
    unsigned short seed[3] = {10, 11, 12};

    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < 150; i++) {
            struct store_record record = {.type = STORE_PROCESS + (uint32_t)(nrand48(seed) % 14)};
            record.pid = 100 + (uint32_t)(nrand48(seed) % 3);
            record.tid = 99 + (uint32_t)(nrand48(seed) % 5);
            record.time_ns = (uint64_t)nrand48(seed) - 100 * MS;
            record.duration_ns = odd_number(seed) % (3 * CLOCK_SECOND);
            for (size_t j = 0; j < STORE_VALUES_MAX; j++)
                record.values[j] = odd_number(seed);
            for (size_t j = 0; j < STORE_TEXTS_MAX; j++)
                record.texts[j] = texts[(size_t)nrand48(seed) % COUNT_OF(texts)];
            maker_put(*state, record.texts[5], i % 50 == 0, record);
        }
        struct model *model = maker_load(*state, 2 * CLOCK_SECOND, NULL);
        json_t *results[] = {report_json_new(model, NULL, 100), report_strips_new(model, 50, 10),
                             exported_json_new(*state, EXPORT_GECKO),
                             exported_json_new(*state, EXPORT_PROCESSED)};
        for (size_t i = 0; i < COUNT_OF(results); i++) {
            assert_true(json_is_array(json_object_get(results[i], "threads")));
            json_decref(results[i]);
        }
    }
}

static void zone_shows_its_colour_and_what_is_unavailable(void **state)
{
    const char *color, *cycles;
    double cpu_time;

    put(*state, NULL, STORE_ZONE, 100, 0, 5 * MS, .texts = {"gc"},
        .values = {1, 0x1ee1111, 1 << STORE_COUNTER_CPU_NS | 1 << STORE_COUNTER_CYCLES,
                   1 << STORE_COUNTER_CPU_NS, 3 * MS});
    maker_end(*state, 10 * MS);
    json_t *profile = exported_json_new(*state, EXPORT_PROCESSED);

    assert_int_equal(json_unpack(profile, "{s[{s{s[{ss ss sF}]}}]}", "threads", "markers", "data",
                                 "color", &color, "cycles", &cycles, "cpu_time", &cpu_time),
                     0);
    assert_string_equal(color, "red");
    assert_string_equal(cycles, "unavailable");
    assert_true(cpu_time == 3);
    json_decref(profile);
}

static int refuse_bytes(void *calls, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    ++*(int *)calls;
    return -EPIPE;
}

static void sink_that_fails_is_not_called_again(void **state)
{
    int calls = 0;

    put(*state, "work", STORE_SLICE, 100, 0, 100000 * MS, SAMPLE);
    maker_end(*state, 100000 * MS);
    struct export *export = open_export(*state, (struct export_options){0});
    assert_int_equal(
        export_write(export, &(struct export_sink){EXPORT_PLAIN, refuse_bytes, &calls}), -EPIPE);
    assert_int_equal(calls, 1);
    export_close(export);
}

static int stop_if(void *stop, double done)
{
    (void)done;
    return *(bool *)stop ? -ECANCELED : 0;
}

static void stopped_export_leaves_the_old_file_alone(void **state)
{
    struct maker *maker = *state;
    char *folder = memory_printf("%s/out", maker->data), *path = memory_printf("%s/p", folder);
    bool stop = false;
    struct export *export =
        open_export(maker, (struct export_options){.progress = {stop_if, &stop}});
    struct stat before, after;
    struct error error;

    assert_int_equal(export_check_path(path, &error), -ENOENT);
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_int_equal(export_check_path(folder, &error), -EISDIR);
    assert_int_equal(export_check_path(path, &error), 0);
    assert_int_equal(export_save(export, path, &error), 0);
    assert_int_equal(stat(path, &before), 0);
    assert_int_equal(before.st_mode & 0777, 0600);
    stop = true;
    assert_int_equal(export_save(export, path, &error), -ECANCELED);
    assert_int_equal(stat(path, &after), 0);
    assert_true(after.st_ino == before.st_ino && after.st_size == before.st_size);
    /* Nothing else is left in the folder. */
    assert_true(unlink(path) == 0 && rmdir(folder) == 0);
    export_close(export);
    free(folder);
    free(path);
}

static void assert_fits_a_terminal(const char *text)
{
    size_t columns = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
        assert_true(*at >= ' ' || *at == '\n');
        /* The one wide character in use starts with 0xe6. */
        columns = *at == '\n' ? 0 : columns + ((*at & 0xc0) != 0x80) + (*at == 0xe6);
        assert_true(columns <= 100);
    }
}

static void long_and_hostile_names_fit_the_report_and_the_diff(void **state)
{
    const char *name = HOSTILE HOSTILE HOSTILE HOSTILE HOSTILE HOSTILE HOSTILE HOSTILE;
    char text[1 << 15] = "";
    int screen, terminal;

    json_t *empty = report_json_new(maker_load(*state, MS, NULL), NULL, 5);
    hold(*state, NULL, STORE_THREAD, 100, 0, 0, .texts = {name});
    put(*state, name, STORE_SLICE, 100, 0, 50 * MS, SAMPLE);
    put(*state, name, STORE_SLICE, 101, 0, 50 * MS, .values = {WIRE_STATE_IDLE});
    put(*state, NULL, STORE_LOCK_WAIT, 101, 0, 50 * MS, .values = {1, 100}, .texts = {name});
    for (uint32_t i = 0; i < 3; i++)
        put(*state, NULL, ((uint32_t[]){STORE_ZONE, STORE_NOTE, STORE_TRIGGER})[i], 100, 0, MS,
            .texts = {name});
    json_t *report = report_json_new(maker_load(*state, 50 * MS, NULL), NULL, 5);
    struct diff_input input = {
        {json_pack("[o]", empty), json_pack("[o]", report)}, 5, .gates = true};
    json_t *diff = diff_json_new(&input);
    assert_int_equal(
        openpty(&screen, &terminal, NULL, &(struct termios){0}, &(struct winsize){.ws_col = 100}),
        0);
    FILE *out = fdopen(terminal, "w");

    assert_non_null(out);
    report_print(report, 5, out);
    diff_print(diff, out);
    fclose(out);
    while (read(screen, text + strlen(text), sizeof text - 1 - strlen(text)) > 0)
        continue;
    close(screen);
    assert_non_null(strstr(text, "holder was"));
    assert_fits_a_terminal(text);
    for (enum export_format format = EXPORT_GECKO; format <= EXPORT_PROCESSED; format++)
        json_decref(exported_json_new(*state, format));
    json_decref(input.reports[DIFF_BEFORE]);
    json_decref(input.reports[DIFF_AFTER]);
    json_decref(diff);
}

static void report_says_what_a_holder_ran_meanwhile(void **state)
{
    const char *holder, *where;
    double ms;

    hold(*state, NULL, STORE_THREAD, 101, 0, 0, .texts = {"keeper"});
    put(*state, "before", STORE_SLICE, 101, 0, 20 * MS, SAMPLE);
    put(*state, "meanwhile", STORE_SLICE, 101, 20 * MS, 80 * MS, SAMPLE);
    put(*state, NULL, STORE_LOCK_WAIT, 100, 30 * MS, 50 * MS, .values = {1, 101});
    json_t *report = report_json_new(maker_load(*state, 100 * MS, NULL), NULL, 5);

    assert_int_equal(json_unpack(report, "{s[{s[{ss}!] s[{ss sF}!]}!]}", "locks", "holders", "name",
                                 &holder, "holder_was", "where", &where, "ms", &ms),
                     0);
    assert_string_equal(holder, "keeper");
    assert_string_equal(where, "meanwhile < main");
    assert_true(ms == 50);
    json_decref(report);
}

static void strip_gives_each_column_in_ninths(void **state)
{
    const char *strip;

    put(*state, "work", STORE_SLICE, 100, 0, 12 * MS, SAMPLE);
    put(*state, "poll", STORE_SLICE, 100, 12 * MS, 15 * MS, .values = {WIRE_STATE_IDLE});
    json_t *strips = report_strips_new(maker_load(*state, 36 * MS, NULL), 4, 10);

    assert_int_equal(json_unpack(strips, "{s[{ss}]}", "threads", "strip", &strip), 0);
    assert_string_equal(strip, "90000300060000900000");
    json_decref(strips);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bytes_survive_each_encoding),
        cmocka_unit_test(milliseconds_are_written_to_the_nanosecond),
        MAKER_TEST(recording_with_nothing_in_it_still_has_a_thread),
        MAKER_TEST(any_records_give_a_profile_and_a_report),
        MAKER_TEST(zone_shows_its_colour_and_what_is_unavailable),
        MAKER_TEST(sink_that_fails_is_not_called_again),
        MAKER_TEST(stopped_export_leaves_the_old_file_alone),
        MAKER_TEST(long_and_hostile_names_fit_the_report_and_the_diff),
        MAKER_TEST(report_says_what_a_holder_ran_meanwhile),
        MAKER_TEST(strip_gives_each_column_in_ninths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
