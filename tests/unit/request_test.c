/* Which HTTP requests are let in and how they are read; and the records of control requests. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/base/clock.h"
#include "daemon/serve/control.h"
#include "daemon/serve/request.h"
#include "daemon/serve/urls.h"
#include "schema/control.h"

#define TOKEN "0123456789abcdef"

/* Headers and parameters alike come from a NULL-terminated list of names and values. */
static const char *look_up(void *pairs, const char *name)
{
    for (const char *const *pair = pairs; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static unsigned parse(bool loopback, const char *path, const char *const *pairs,
                      struct request *request)
{
    struct request_rules rules = {TOKEN, loopback, (const char *[]){"box.example", NULL},
                                  "https://viewer.example/ui"};
    struct request_head head = {"GET", path, look_up, look_up, (void *)pairs};
    struct error error;
    return request_parse(&rules, &head, request, &error);
}

static unsigned status_for_host(bool loopback, const char *host)
{
    struct request request;
    return parse(loopback, "/" TOKEN "/config", (const char *[]){"Host", host, NULL}, &request);
}

static void only_hosts_that_no_other_site_can_have_are_answered(void **state)
{
    (void)state;
    const char *ours[] = {"localhost", "LocalHost:8", "127.0.0.1:1", "[::1]:80", "Box.example:9"};
    const char *foreign[] = {
        "",       "localhost.example", "127.0.0.1.example", "localhost:8@x", "[::1",
        "[::1]x", "[localhost]",       "x.box.example",     "a\r\nb"};
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        assert_int_equal(status_for_host(true, ours[i]), 0);
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        assert_int_equal(status_for_host(true, foreign[i]), 421);
        assert_int_equal(status_for_host(false, foreign[i]), 421);
    }
    assert_int_equal(status_for_host(true, "192.0.2.1:80"), 421);
    assert_int_equal(status_for_host(false, "192.0.2.1:80"), 0);
    assert_int_equal(status_for_host(false, "[2001:db8::1]"), 0);
}

static void only_the_viewers_own_page_gets_the_processed_format_unasked(void **state)
{
    static const struct {
        const char *origin, *format;
        enum export_format expected;
    } cases[] = {
        {"https://viewer.example", NULL, EXPORT_PROCESSED},
        {"https://viewer.example", "gecko", EXPORT_GECKO},
        {"https://viewer.exam", NULL, EXPORT_GECKO},
        {"https://viewer.example.org", NULL, EXPORT_GECKO},
        {NULL, NULL, EXPORT_GECKO},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *pairs[] = {"Host",   "localhost",     "Origin", cases[i].origin,
                               "format", cases[i].format, NULL};
        struct request request;
        assert_int_equal(parse(true, "/" TOKEN "/recordings/abc/profile", pairs, &request), 0);
        assert_int_equal(request.format, cases[i].expected);
    }
}

static void any_change_to_the_token_is_refused_without_cors(void **state)
{
    (void)state;
    const char *host[] = {"Host", "localhost", NULL};
    struct request request;

    for (size_t at = 0; at <= sizeof TOKEN; at++)
        for (int flip = 1; flip < 256; flip++) {
            char path[] = "/" TOKEN "/config";
            path[at] = (char)(path[at] ^ flip);
            if (at == sizeof TOKEN && !path[at])
                continue; /* the token alone */
            assert_int_equal(parse(true, path, host, &request), 404);
            assert_false(request.cors);
        }
}

static void the_best_accepted_coding_is_chosen(void **state)
{
    (void)state;
    const struct {
        const char *offer;
        enum export_encoding chosen;
    } cases[] = {{"gzip, deflate, br, zstd", EXPORT_ZSTD},
                 {"GZIP;q=0.5", EXPORT_GZIP},
                 {"zstd; q=0, gzip", EXPORT_GZIP},
                 {"gzip;q=0.0", EXPORT_PLAIN},
                 {"x-gzip2,,", EXPORT_PLAIN}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct request request;
        parse(true, "/" TOKEN "/config",
              (const char *[]){"Host", "localhost", "Accept-Encoding", cases[i].offer, NULL},
              &request);
        assert_int_equal(request.encoding, cases[i].chosen);
    }
}

static uint64_t random_time(unsigned *seed)
{
    const uint64_t units[] = {1, CLOCK_MS, CLOCK_SECOND};
    return (1 + (uint64_t)rand_r(seed) % 100000) * units[rand_r(seed) % 3];
}

static void a_link_is_read_back_as_the_window_it_was_made_for(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++) {
        uint64_t time_ns = random_time(&seed);
        struct model_window window = {.last_ns = time_ns};
        if (i % 2)
            window =
                (struct model_window){.from_ns = time_ns, .to_ns = time_ns + random_time(&seed)};
        enum export_format format = (enum export_format)(rand_r(&seed) % EXPORT_FORMAT_COUNT);
        char *url =
                 urls_profile_new("/" TOKEN "/", "abc", &window, export_format_info(format)->name),
             *rest = url;
        const char *path = strsep(&rest, "?"), *pairs[16] = {"Host", "localhost"};
        struct request request;

        for (size_t count = 2; rest; count++)
            pairs[count] = strsep(&rest, "&=");
        assert_int_equal(parse(true, path, pairs, &request), 0);
        assert_int_equal(request.route, ROUTE_PROFILE);
        assert_string_equal(request.id, "abc");
        assert_int_equal(request.format, format);
        assert_memory_equal(&request.window, &window, sizeof window);
        free(url);
    }
}

static void a_control_record_is_read_only_when_it_is_whole(void **state)
{
    (void)state;
    for (size_t length = 0; length < 20; length++) {
        json_t *sent = json_pack("{s:s%}", "ask", "abcdefghijklmnopqrst", length), *read;
        struct bytes record = {0};
        struct error error;

        control_record_write(&record, CONTROL_REQUEST, sent);
        assert_int_equal(record.count % WIRE_ALIGN, 0);
        for (struct bytes part = {record.items, 0, 0}; part.count < record.count; part.count++)
            assert_int_equal(control_record_read(&part, CONTROL_REQUEST, 99, &read, &error), 0);
        assert_true(control_record_read(&record, CONTROL_REPLY, 99, &read, &error) < 0);
        assert_true(control_record_read(&record, CONTROL_REQUEST, 16, &read, &error) < 0);
        assert_int_equal(control_record_read(&record, CONTROL_REQUEST, 99, &read, &error), 1);
        assert_true(json_equal(read, sent));
        json_decref(read);
        json_decref(sent);
        vec_free(&record);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_hosts_that_no_other_site_can_have_are_answered),
        cmocka_unit_test(only_the_viewers_own_page_gets_the_processed_format_unasked),
        cmocka_unit_test(any_change_to_the_token_is_refused_without_cors),
        cmocka_unit_test(the_best_accepted_coding_is_chosen),
        cmocka_unit_test(a_link_is_read_back_as_the_window_it_was_made_for),
        cmocka_unit_test(a_control_record_is_read_only_when_it_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
