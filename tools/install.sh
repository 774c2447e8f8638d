# shellcheck shell=bash
# Installs what the lists in tests/packages/ name and the machine lacks. Sourced by ./dev.

is_root() {
    [[ $EUID == 0 ]]
}

as_root() {
    if is_root; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo. Run it as root, then try again: $*"
    fi
}

# Root's cache is outside its home, so that the ordinary user who runs the tests can read it.
cache_folder() {
    if is_root; then
        echo /var/cache/profd-dev
    else
        echo "${XDG_CACHE_HOME:-$HOME/.cache}/profd-dev"
    fi
}

list_entries() {
    sed -e 's/#.*//' -e '/^[[:space:]]*$/d' "$@"
}

install_debian() {
    local package stand_in missing=()
    while read -r package stand_in; do
        [[ $package == conda:* ]] && continue
        [[ $stand_in ]] && command -v "$stand_in" >/dev/null && continue
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done < <(list_entries "$@" | sort -u)
    ((${#missing[@]})) || return 0
    if ! command -v apt-get >/dev/null; then
        say "there is no apt-get here; going on as if you have the like of: ${missing[*]}"
        return 0
    fi
    say "installing ${missing[*]}"
    as_root apt-get update -qq || say "apt-get update failed; trying the lists that apt has"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "${missing[@]}" ||
        die "could not install ${missing[*]}"
}

# Each list gets a prefix of its own, so that their versions cannot conflict.
install_conda() {
    local list packages prefix
    export PROFD_CONDA
    PROFD_CONDA=$(cache_folder)/conda
    for list in "$@"; do
        mapfile -t packages < <(list_entries "$list" | sed -n 's/^conda:\([^[:space:]]*\).*/\1/p')
        prefix=$PROFD_CONDA/$(basename "$list" .txt)
        [[ ${packages[*]} == "$(cat "$prefix/.installed" 2>/dev/null)" ]] && continue
        if ! command -v micromamba >/dev/null; then
            say "there is no micromamba, so tests that need ${packages[*]} will be skipped"
            continue
        fi
        say "installing ${packages[*]} from conda-forge into $prefix"
        rm -rf "$prefix"
        micromamba create -q -y -r "$(cache_folder)/mamba" -p "$prefix" \
            --override-channels -c conda-forge "${packages[@]}" ||
            die "could not install ${packages[*]}"
        echo "${packages[*]}" >"$prefix/.installed"
    done
}

install_npm() {
    cmp -s package-lock.json node_modules/.installed && return
    say "installing the npm packages"
    npm ci --ignore-scripts --no-audit --no-fund --loglevel=error || die "npm ci failed"
    cp package-lock.json node_modules/.installed
}

# install_kernels [SERIES...]: what the guests boot. A download fails when apt's lists are stale.
install_kernels() {
    export PROFD_KERNELS
    PROFD_KERNELS=$(cache_folder)/kernels
    if ! command -v apt-get >/dev/null; then
        say "there is no apt-get here, so tests that boot Debian's kernels will be skipped"
    elif ! node tools/fetch-kernels.mjs "$@"; then
        as_root env ${APT_CONFIG:+"APT_CONFIG=$APT_CONFIG"} apt-get update -qq
        node tools/fetch-kernels.mjs "$@" ||
            say "Debian's kernels could not be fetched, so tests that boot them will be skipped"
    fi
}

# install_aarch64 [SERIES...]: the libraries for a cross build, and with a series its guest's kernel.
install_aarch64() {
    local packages
    export PROFD_SYSROOT
    PROFD_SYSROOT=$(cache_folder)/sysroot-arm64
    mapfile -t packages < <(list_entries tests/packages/sysroot.list)
    if [[ ${packages[*]} != "$(cat "$PROFD_SYSROOT/.installed" 2>/dev/null)" ]]; then
        say "fetching the libraries for aarch64 into $PROFD_SYSROOT"
        tools/fetch-sysroot.sh arm64 "$PROFD_SYSROOT" "${packages[@]}" ||
            die "could not fetch Debian's packages for arm64"
        echo "${packages[*]}" >"$PROFD_SYSROOT/.installed"
    fi
    (($# == 0)) || APT_CONFIG=$PROFD_SYSROOT.apt/apt.conf PROFD_GUEST=arm64 install_kernels "$@"
}

# install_tools [bench|slow|distros]: every list but those whose names start with another of these.
install_tools() {
    local list name lists=()
    for list in tests/packages/*.txt; do
        name=${list##*/}
        [[ $name == @(bench|slow|distros)* && $name != "${1:-none}"* ]] || lists+=("$list")
    done
    install_debian "${lists[@]}"
    install_conda "${lists[@]}"
    install_npm
}
