#!/usr/bin/env bash
# fetch-sysroot.sh ARCHITECTURE FOLDER PACKAGE...: unpacks Debian's packages for another processor,
# with all that they depend on. They come from apt's own sources, and nothing is installed.
set -euo pipefail
architecture=$1 folder=$2
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State::lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)

# A source that has nothing for this processor may fail. The next step says if that matters.
"${apt[@]}" update || true
"${apt[@]}" install -y --download-only --no-install-recommends "${@:3}"
rm -rf "$folder"
mkdir -p "$folder"
for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
    # What dpkg-shlibdeps needs to work out a package's dependencies.
    dpkg-deb --field "$package" | sed '1a Status: install ok installed' >>"$state/installed"
    echo >>"$state/installed"
    name=$(dpkg-deb --field "$package" Package)
    [[ $(dpkg-deb --field "$package" Multi-Arch) == same ]] && name+=:$architecture
    dpkg-deb --control "$package" "$state/control"
    mkdir -p "$folder/var/lib/dpkg/info"
    dpkg-deb --fsys-tarfile "$package" | tar -t | sed 's|^\.||; s|/$||; /^$/d' \
        >"$folder/var/lib/dpkg/info/$name.list"
    for kind in shlibs symbols; do
        [[ -f $state/control/$kind ]] && cp "$state/control/$kind" "$folder/var/lib/dpkg/info/$name.$kind"
    done
    rm -rf "$state/control"
done
cp "$state/installed" "$folder/var/lib/dpkg/status"
echo 1 >"$folder/var/lib/dpkg/info/format"

# A link to an absolute path would lead to this machine's own file.
find "$folder" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfnr "$folder$(readlink "$link")" "$link"
done
