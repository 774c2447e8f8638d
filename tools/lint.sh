# shellcheck shell=bash
# The checks that read the code and run none of it. Sourced by ./dev.

c_files() {
    find client daemon examples schema tests -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' | sort
}

lint_format() {
    c_files | xargs clang-format --dry-run --Werror
}

lint_includes() {
    c_files | xargs awk -f tools/includes.awk
}

# What depends on the processor belongs in a folder named cpu, or in schema/cpu.h.
lint_processors() {
    local facts='__(x86_64|aarch64)__|__builtin_(ia32|aarch64)|\b(EM_|CS_ARCH_)(X86|AARCH64|ARM)'
    facts+='|\bREG_[RE][A-Z0-9]{1,2}\b|user_regs_struct|uc_mcontext|ld-linux-|__asm__ volatile\("[^"]'
    ! c_files | grep -Ev '^tests/|/cpu[/.]' | xargs grep -nE "$facts"
}

lint_shell() {
    find dev .ci tools tests -type f \( -name '*.sh' -o -path dev -o -path .ci/run \) -print0 |
        xargs -0 shellcheck -x
}

# The files that the build compiles, with its flags. One that it leaves out has no known flags.
lint_tidy() {
    configure build || return
    node tools/tidy-database.mjs |
        xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build/tidy --quiet \
            --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
            2> >(grep -v ' generated\.$' >&2)
}

# The files that only a cross build compiles.
lint_tidy_aarch64() {
    clang-tidy --quiet {client,daemon}/cpu/aarch64.c -- --target=aarch64-linux-gnu -I. -D_GNU_SOURCE \
        -Wall -Wextra "--sysroot=$PROFD_SYSROOT" 2> >(grep -v ' generated\.$' >&2)
}

lint() {
    check clang-format lint_format
    check includes lint_includes
    check processors lint_processors
    check shellcheck lint_shell
    check eslint node_modules/.bin/eslint --max-warnings 0 .
    check tsc node_modules/.bin/tsc -p web
    check clang-tidy lint_tidy
    check "clang-tidy (aarch64)" lint_tidy_aarch64
}
