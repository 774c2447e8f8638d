/* Whose code a function is, so that a short answer can leave out what says least. */
#include "daemon/model/roles.h"

#include <string.h>

#include "daemon/model/short_name.h"

/* Each entry is a whole name, or a prefix and a '*'. NULL ends a list. */
static const char *const system_libraries[] = {"libc.so*",  "libc-2*", "libpthread*", "ld-musl*",
                                               "ld-linux*", "[vdso]",  NULL};

static const char *const runtime_libraries[] = {"libstdc++*", "libc++*",   "libgcc_s*",
                                                "libstd-*",   "libprofd*", NULL};

static const char *const runtime_functions[] = {"std::*",
                                                "__gnu_cxx::*",
                                                "__gthread_*",
                                                "__glibcxx_*", /* C++ */
                                                "<std::*",
                                                "<core::*",
                                                "<alloc::*",
                                                "core::ops::function::*",
                                                "core::ptr::*", /* Rust */
                                                "runtime.*",
                                                "runtime/*",
                                                "sync.*",
                                                "syscall.*",
                                                "internal/*", /* Go */
                                                NULL};

/* The C and C++ libraries are usually stripped of these, and then have offsets for names. */
static const char *const startup_functions[] = {"_start",
                                                "_start_c",
                                                "__libc_start_*",
                                                "libc_start_main_*",
                                                "start_thread",
                                                "thread_start",
                                                "clone",
                                                "clone3",
                                                "__clone*",
                                                "__GI___clone*",
                                                "libc.so*",
                                                "libpthread.so*",
                                                "libstdc++.so*",
                                                "execute_native_thread_routine",
                                                "std::thread::_*",
                                                "std::__invoke*",
                                                "std::__thread_*",
                                                "std::rt::*",
                                                "std::panic*",
                                                "std::sys::backtrace::*",
                                                "std::sys_common::backtrace::*",
                                                "std::sys::unix::thread::Thread::new::*",
                                                "std::sys::pal::unix::thread::Thread::new::*",
                                                "std::thread::Builder::spawn_unchecked*",
                                                "core::ops::function::*",
                                                "<core::panic::*",
                                                "<alloc::boxed::Box*",
                                                "runtime.goexit*",
                                                "runtime.main",
                                                STORE_LABEL_GUESSED,
                                                NULL};

static bool is_among(const char *name, const char *const *list)
{
    for (; *list; list++) {
        size_t length = strcspn(*list, "*");
        if (strncmp(name, *list, length) == 0 && ((*list)[length] || !name[length]))
            return true;
    }
    return false;
}

/* The name of a C++ template's instance opens with its return type. */
static bool is_named_among(const char *name, const char *const *list)
{
    char *brief = strchr(name, ' ') ? short_name_new(name) : NULL;
    bool found = is_among(brief ?: name, list);

    free(brief);
    return found;
}

enum role role_of(const struct names *names, uint32_t number)
{
    const struct names_function *function = &names->functions.items[number];
    const char *library = names_text(names, function->library);

    if (names_category(names->model, function->frame) == WIRE_STATE_KERNEL ||
        is_among(library, system_libraries))
        return ROLE_SYSTEM;
    if (is_among(library, runtime_libraries) ||
        strstr(names_text(names, function->file), "/include/c++/") ||
        is_named_among(names_text(names, function->name), runtime_functions))
        return ROLE_PLUMBING;
    return strstr(library, ".so") ? ROLE_LIBRARY : ROLE_OWN;
}

bool role_is_startup(const struct names *names, uint32_t path)
{
    for (; path; path = names_path(names, path).parent) {
        const struct names_function *function =
            &names->functions.items[names_path(names, path).function];
        const char *file = names_text(names, function->file);
        const char *name = names_text(names, function->name);
        /* In a stripped program, _start is a root with an offset for its name. */
        if (!names_path(names, path).parent && strstr(name, "+0x"))
            return true;
        if (!is_named_among(name, startup_functions) && !strstr(file, "/bits/invoke.h") &&
            !strstr(file, "/bits/std_thread.h"))
            return false;
    }
    return true;
}
