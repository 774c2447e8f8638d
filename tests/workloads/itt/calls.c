/* Makes each kind of ITT call that the collector answers, through Intel's own library. */
#include <ittnotify.h>
#include <jitprofiling.h>
#include <sys/mman.h>

#include "tests/cpu/cpu.h"
#include "tests/workloads/zones_common.h"

static void *ignored(void *unused)
{
    __itt_thread_ignore();
    burn_ms(10);
    return unused;
}

static void *renamed(void *unused)
{
    __itt_thread_set_name("a name longer than the kernel's");
    burn_ms(10);
    return unused;
}

static void run_generated_code(void)
{
    static const char count_down[] = TEST_COUNTING_CODE;
    void *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, (char *)code + sizeof count_down);
    iJIT_Method_Load method = {.method_id = iJIT_GetNewMethodID(),
                               .method_name = "generated_count_down",
                               .method_load_address = code,
                               .method_size = sizeof count_down};
    CHECK(iJIT_IsProfilingActive() == iJIT_SAMPLING_ON);
    iJIT_NotifyEvent(iJVM_EVENT_TYPE_METHOD_LOAD_FINISHED, &method);
    ((void (*)(long))code)(400000000);
}

int main(void)
{
    __itt_domain *domain = __itt_domain_create("engine"), *frames = __itt_domain_create("redraw");
    __itt_id first = __itt_id_make(domain, 1), second = __itt_id_make(domain, 2);
    uint32_t size[] = {640, 480};

    __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("decode"));
    __itt_metadata_str_add(domain, __itt_null, __itt_string_handle_create("file"), "cat.png", 0);
    __itt_metadata_add(domain, __itt_null, __itt_string_handle_create("size"), __itt_metadata_u32,
                       2, size);
    __itt_task_end(domain);
    __itt_task_end(domain);
    __itt_marker(domain, __itt_null, __itt_string_handle_create("ready"), __itt_scope_track);

    __itt_task_begin_overlapped(domain, first, __itt_null, __itt_string_handle_create("first"));
    __itt_region_begin(domain, second, __itt_null, __itt_string_handle_create("second"));
    __itt_event event = __itt_event_create("load more", 4);
    __itt_event_start(event);
    for (int i = 0; i < 3; i++) {
        __itt_frame_begin_v3(frames, NULL);
        usleep(1000);
        __itt_frame_end_v3(frames, NULL);
    }
    __itt_task_end_overlapped(domain, first);
    __itt_event_end(event);
    __itt_region_end(domain, second);

    __itt_counter queue = __itt_counter_create("queue", "engine");
    __itt_counter_inc_delta(queue, 5);
    __itt_counter_dec(queue);
    __itt_string_handle *pool = __itt_string_handle_create("pool");
    __itt_counter_inc_delta_v3(domain, pool, 7);
    __itt_counter_inc_v3(domain, pool);
    __itt_counter_dec_delta_v3(domain, pool, 5);
    __itt_counter_dec_v3(domain, pool);

    pthread_join(start_thread(ignored, NULL), NULL);
    pthread_join(start_thread(renamed, NULL), NULL);
    run_generated_code();
    return 0;
}
