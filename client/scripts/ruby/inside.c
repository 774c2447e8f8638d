/*
 * The CRuby in this process, as a runtime. It calls nothing that allocates, so the collector need
 * not know of it, and a method's name comes without its class.
 */
#include "client/scripts/ruby/inside.h"

#include "client/scripts/hash.h"
#include "client/scripts/ruby/version.h"
#include "client/scripts/workspace.h"

typedef uintptr_t ruby_value;

#define RUBYS extern __attribute__((weak))
RUBYS const int ruby_api_version[3];
RUBYS ruby_value rb_cThread;
RUBYS void *ruby_single_main_ractor;
RUBYS int ruby_native_thread_p(void), ruby_thread_has_gvl_p(void), rb_during_gc(void);
RUBYS int rb_postponed_job_register_one(unsigned flags, void (*job)(void *), void *data);
RUBYS void rb_set_end_proc(void (*end)(ruby_value), ruby_value data);
RUBYS int rb_profile_frames(int start, int limit, ruby_value *frames, int *lines);
RUBYS ruby_value rb_profile_frame_label(ruby_value), rb_profile_frame_method_name(ruby_value);
RUBYS ruby_value rb_profile_frame_path(ruby_value), rb_profile_frame_absolute_path(ruby_value);
RUBYS ruby_value rb_profile_frame_first_lineno(ruby_value);
RUBYS char *rb_string_value_ptr(volatile ruby_value *string);
RUBYS char rb_vm_exec[];

enum {
    COLLECTOR = 1, /* as a function */
    NIL_MAX = 8,
    TAG_BITS = 7,
    /* In an object's first word. */
    TYPE_BITS = 0x1f,
    STRING_TYPE = 0x05,
    INNER_TYPE_BITS = 0xf01f,
    METHOD_TYPE = 0x601a,
    BYTECODE_TYPE = 0x701a,
};

/* Frames are safe to read only while scripts run, and not while the machine is made or unmade. */
static enum {
    UNSTARTED,
    ASKED,
    RUNNING,
    ENDED
} phase;

static void note_end(ruby_value unused)
{
    (void)unused;
    __atomic_store_n(&phase, ENDED, __ATOMIC_RELAXED);
}

static void note_start(void *unused)
{
    (void)unused;
    rb_set_end_proc(note_end, 0);
    __atomic_store_n(&phase, RUNNING, __ATOMIC_RELAXED);
}

static bool is_object(ruby_value value)
{
    return value > NIL_MAX && !(value & TAG_BITS);
}

/* Ruby raises or aborts if it is given another type, as from a frame that is half written. */
static bool has_type(ruby_value value, ruby_value bits, ruby_value type)
{
    return is_object(value) && (*(const ruby_value *)value & bits) == type;
}

static bool may_walk(void)
{
    /* That class is one of the last that Ruby makes as it starts. */
    if (__atomic_load_n(&phase, __ATOMIC_RELAXED) == UNSTARTED && rb_cThread &&
        ruby_native_thread_p() && rb_postponed_job_register_one(0, note_start, NULL))
        __atomic_store_n(&phase, ASKED, __ATOMIC_RELAXED);
    /* With several Ractors, the name of a C function takes a lock. */
    return __atomic_load_n(&phase, __ATOMIC_RELAXED) == RUNNING && ruby_native_thread_p() &&
           (!&ruby_single_main_ractor || ruby_single_main_ractor);
}

static size_t walk(void *context, struct profd_frame *frames, size_t capacity)
{
    __typeof__(SCRIPT_WORKSPACE_OF(frames, frames)->ruby) *own =
        &SCRIPT_WORKSPACE_OF(frames, frames)->ruby;

    (void)context;
    if (!may_walk())
        return 0;
    /* The collector may be moving what the frames point to. */
    if (rb_during_gc()) {
        *frames = (struct profd_frame){.function = COLLECTOR};
        return ruby_thread_has_gvl_p() != 0;
    }
    int count = rb_profile_frames(0, (int)capacity, own->frames, own->lines);
    for (int i = 0; i < count; i++) {
        ruby_value frame = own->frames[i];
        if (!has_type(frame, INNER_TYPE_BITS, METHOD_TYPE) &&
            !has_type(frame, INNER_TYPE_BITS, BYTECODE_TYPE))
            return 0;
        /* A method that is collected can leave its address to another. */
        uint64_t hash = script_hash(frame, rb_profile_frame_first_lineno(frame));
        frames[i] =
            (struct profd_frame){.function = script_hash(hash, rb_profile_frame_label(frame)),
                                 .object = (const void *)frame,
                                 .line = (uint32_t)own->lines[i]};
    }
    return (size_t)count;
}

static void copy_text(char *to, size_t size, const char *text)
{
    for (size_t at = 0; at < size && (to[at] = text[at]);)
        at++;
}

static void copy_string(char *to, size_t size, ruby_value string)
{
    if (has_type(string, TYPE_BITS, STRING_TYPE))
        copy_text(to, size, rb_string_value_ptr(&string));
}

static void describe(void *context, const struct profd_frame *frame,
                     struct profd_function *function)
{
    ruby_value code = (ruby_value)frame->object;

    (void)context;
    if (!code) {
        copy_text(function->name, sizeof function->name, "(garbage collection)");
        return;
    }
    ruby_value label = rb_profile_frame_label(code);
    if (!is_object(label)) {
        copy_string(function->name, sizeof function->name, rb_profile_frame_method_name(code));
        return;
    }
    ruby_value path = rb_profile_frame_absolute_path(code);
    copy_string(function->name, sizeof function->name, label);
    copy_string(function->file, sizeof function->file,
                is_object(path) ? path : rb_profile_frame_path(code));
    function->first_line = (uint32_t)(rb_profile_frame_first_lineno(code) >> 1);
}

bool ruby_find_inside(struct profd_runtime *runtime)
{
    if (!rb_profile_frames || !rb_postponed_job_register_one || !ruby_thread_has_gvl_p ||
        !ruby_version_is_known(ruby_api_version))
        return false;
    *runtime = (struct profd_runtime){PROFD_RUNTIME_INIT, .walk = walk, .describe = describe,
                                      .evaluator = rb_vm_exec};
    return true;
}
