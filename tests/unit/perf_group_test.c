/* Drives the code that reads cycles and instructions with software events, which every CPU has. */
#include <errno.h>
#include <linux/perf_event.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "client/trace/perf_group.h"
#include "tests/workloads/zones_common.h"

enum {
    CLOCK,
    FAULTS,
    PAGES = 1000,
};

static const struct perf_group_events events = {
    PERF_TYPE_SOFTWARE, {[CLOCK] = PERF_COUNT_SW_TASK_CLOCK, [FAULTS] = PERF_COUNT_SW_PAGE_FAULTS}};

static pthread_barrier_t go;

static void *work(void *barrier)
{
    const size_t size = PAGES * (size_t)4096;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (barrier)
        pthread_barrier_wait(barrier);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += 4096)
        pages[i] = 1;
    munmap(pages, size);
    burn_ms(20);
    return NULL;
}

static void need_perf_events(int status)
{
    if (status == -EACCES || status == -EPERM || status == -ENOSYS) {
        print_message("this machine refuses perf events\n");
        skip();
    }
    assert_int_equal(status, 0);
}

/* A sanitizer's shadow pages fault too, so the faults of one piece of work are measured first. */
static void groups_count_a_thread_or_all_of_them(void **state)
{
    static struct perf_groups all;
    struct perf_group own;
    uint64_t one[PERF_GROUP_EVENTS], totals[PERF_GROUP_EVENTS];

    (void)state;
    need_perf_events(perf_group_open_thread(&own, &events));
    pthread_barrier_init(&go, NULL, 2);
    pthread_t earlier = start_thread(work, &go);
    assert_int_equal(perf_group_open_process(&all, &events), 0);
    work(&go);
    assert_true(perf_group_read(&own, 1, one));
    pthread_join(earlier, NULL);
    pthread_join(start_thread(work, NULL), NULL);

    assert_true(one[FAULTS] >= PAGES && one[CLOCK] >= 18 * OS_MS);
    assert_true(perf_group_read(&own, 1, totals));
    assert_in_range(totals[FAULTS] - one[FAULTS], 0, PAGES / 2);
    assert_true(perf_group_read(all.items, all.count, totals));
    assert_in_range(totals[FAULTS], 3 * PAGES, 4 * one[FAULTS]);
    assert_true(totals[CLOCK] >= 54 * OS_MS);
    perf_group_close(&own);
    while (all.count)
        perf_group_close(&all.items[--all.count]);
}

static void event_that_the_machine_lacks_cannot_be_read(void **state)
{
    const struct perf_group_events lacking = {PERF_TYPE_SOFTWARE, {PERF_COUNT_SW_TASK_CLOCK, 9999}};
    struct perf_group group;
    uint64_t totals[PERF_GROUP_EVENTS];

    (void)state;
    assert_true(perf_group_open_thread(&group, &lacking) < 0);
    assert_false(perf_group_read(&group, 1, totals));
}

static void descriptor_that_the_host_reused_is_left_alone(void **state)
{
    struct perf_group group;
    uint64_t totals[PERF_GROUP_EVENTS];
    char bytes[64] = "";
    int ends[2];

    (void)state;
    need_perf_events(perf_group_open_thread(&group, &events));
    int reused = group.fds[0];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], bytes, sizeof bytes), sizeof bytes);
    dup2(ends[0], reused);
    assert_false(perf_group_read(&group, 1, totals));
    perf_group_close(&group);
    assert_int_equal(read(reused, bytes, sizeof bytes), sizeof bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_count_a_thread_or_all_of_them),
        cmocka_unit_test(event_that_the_machine_lacks_cannot_be_read),
        cmocka_unit_test(descriptor_that_the_host_reused_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
