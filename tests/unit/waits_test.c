/* What the model makes of the facts of sleeps: kinds, changes of holder, and the critical path. */
#include "daemon/model/critical_path.h"
#include "tests/unit/recording_maker.h"

#define ASLEEP [STORE_SLICE_STATE] = WIRE_STATE_IDLE, [STORE_SLICE_KIND] = STORE_SLICE_SUSPENDED
#define HELD_BY(tid)                                                                               \
    ASLEEP, [STORE_SLEEP_CALL] = CALL_FUTEX, [STORE_SLEEP_OBJECT] = 0x1000,                        \
            [STORE_SLEEP_OBJECT_TYPE] = WIRE_OBJECT_MUTEX, [STORE_SLEEP_PEER] = MAKER_PID,         \
            [STORE_SLEEP_PEER_TID] = (tid)

static void only_whole_names_decide_a_kind(void **state)
{
    static const struct {
        const char *callers;
        enum wait_kind kind;
    } cases[] = {
        {"syscall\nhash_join\n", WAIT_UNKNOWN},
        {"syscall\nmy_pthread_mutex_lock\nsem_waiter\n", WAIT_UNKNOWN},
        {"\n__pthread_clockjoin_ex\nmain\n", WAIT_JOIN},
        {"__lll_lock_wait\npthread_cond_wait\n", WAIT_LOCK},
        {"pthread_cond_wait\n_ZN13ObjectMonitor6EnterIEP10JavaThread\n", WAIT_LOCK},
        {"pthread_cond_wait\n_ZN13ObjectMonitor4waitElbP10JavaThread\n", WAIT_CONDITION},
        {"epoll_wait\nWaitLatch\nProcSleep\n", WAIT_LOCK},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(wait_kind_by_callers(cases[i].callers), cases[i].kind);
}

static void hidden_sleep_has_the_kind_of_its_kernel_function(void **state)
{
    struct store_event sleep = {.values[STORE_SLEEP_OBJECT_TYPE] = WIRE_OBJECT_KERNEL_FUNCTION};

    (void)state;
    assert_int_equal(wait_kind_of(&sleep, WAIT_UNKNOWN, "pipe_read"), WAIT_PIPE);
    assert_int_equal(wait_kind_of(&sleep, WAIT_UNKNOWN, "do_poll.constprop.0"), WAIT_POLL);
    assert_int_equal(wait_kind_of(&sleep, WAIT_UNKNOWN, "fuse_request_wait"), WAIT_OTHER);
    sleep.values[STORE_SLEEP_TASK_STATE] = 'D';
    assert_int_equal(wait_kind_of(&sleep, WAIT_UNKNOWN, "fuse_request_wait"), WAIT_DISK);
}

static void handover_splits_a_sleep_in_any_window(void **state)
{
    put(*state, "lock", STORE_HANDOVER, 100, 30 * MS, 70 * MS, .values = {HELD_BY(102)});
    put(*state, "lock", STORE_SLICE, 100, 0, 100 * MS, .values = {HELD_BY(101)});

    for (uint64_t from_ms = 0; from_ms < 100; from_ms += 20) {
        const struct model *model =
            maker_load(*state, 100 * MS, &(struct model_options){.window.from_ns = from_ms * MS});
        uint64_t by_holder[2] = {0};
        vec_each (slice, &model->processes.items[0].threads.items[0].slices)
            by_holder[model->causes.items[slice->cause].peer_tid == 102] += slice->duration_ns;
        assert_int_equal(by_holder[0], (30 - MIN(from_ms, 30)) * MS);
        assert_int_equal(by_holder[1], (100 - MAX(from_ms, 30)) * MS);
    }
}

/* Whoever waits for whom, and however absurdly, the path covers the window once. */
static void critical_path_of_random_waits_has_no_hole_and_no_overlap(void **state)
{
    static const uint64_t calls[] = {CALL_UNKNOWN, CALL_FUTEX, CALL_WAIT, CALL_POLL, CALL_SLEEP};
    unsigned seed = 14;

    for (uint32_t tid = 100; tid < 140; tid++) {
        uint32_t pid = tid / 4 * 4;
        uint64_t start_ns = tid == 100 ? 0 : (uint64_t)(rand_r(&seed) % 900) * MS;
        uint64_t length_ns = tid == 100 ? 1000 * MS : (uint64_t)(rand_r(&seed) % 100) * MS;
        put(*state, NULL, STORE_THREAD, tid, start_ns, length_ns, .pid = pid, .values = {1});
        if (tid == pid)
            put(*state, NULL, STORE_PROCESS, 0, start_ns, length_ns, .pid = pid,
                .values = {100 + (uint64_t)(rand_r(&seed) % 3) * 4, WIRE_ENDING_EXITED});
        for (uint64_t at_ns = 0; at_ns + 5 * MS <= length_ns; at_ns += 5 * MS) {
            uint64_t peer = 100 + (uint64_t)rand_r(&seed) % 40;
            put(*state, "wait", STORE_SLICE, tid, start_ns + at_ns, 4 * MS, .pid = pid,
                .values = {ASLEEP, [STORE_SLEEP_CALL] = calls[rand_r(&seed) % 5],
                           [STORE_SLEEP_OBJECT_TYPE] = (uint64_t)rand_r(&seed) % 4,
                           [STORE_SLEEP_PEER] = peer / 4 * 4, [STORE_SLEEP_PEER_TID] = peer});
        }
    }
    const struct model *model = maker_load(*state, 1000 * MS, NULL);
    struct task_index index;
    task_index_build(&index, model);
    struct critical_path path = critical_path_new(model, &index);
    uint64_t reached_ns = 1000 * MS;

    assert_true(path.count > 10);
    vec_each (span, &path) {
        assert_int_equal(span->to_ns, reached_ns);
        assert_true(span->from_ns < span->to_ns);
        reached_ns = span->from_ns;
    }
    assert_int_equal(reached_ns, 0);
    vec_free(&path);
    task_index_free(&index);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_names_decide_a_kind),
        cmocka_unit_test(hidden_sleep_has_the_kind_of_its_kernel_function),
        MAKER_TEST(handover_splits_a_sleep_in_any_window),
        MAKER_TEST(critical_path_of_random_waits_has_no_hole_and_no_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
