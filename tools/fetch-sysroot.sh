#!/usr/bin/env bash
# fetch-sysroot.sh ARCHITECTURE FOLDER PACKAGE...: unpacks Debian's packages for another processor,
# with all that they depend on. They come from apt's own sources, and nothing is installed.
# With APT_CONFIG=FOLDER.apt/apt.conf, apt goes on seeing that processor's packages.
set -euo pipefail
architecture=$1 folder=$(realpath -m "$2")
state=$folder.apt
rm -rf "$state"
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
export APT_CONFIG=$state/apt.conf
cat >"$APT_CONFIG" <<END
APT { Architecture "$architecture"; Architectures { "$architecture"; }; Sandbox::User "$(id -un)"; };
Dir { State::lists "$state/lists"; State::status "$state/status"; Cache "$state"; };
Debug::NoLocking "true";
END

# A source that has nothing for this processor may fail. The next step says if that matters.
apt-get -qq update || true
apt-get -qq install -y --download-only --no-install-recommends "${@:3}"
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
    dpkg-deb --fsys-tarfile "$package" | tar -t | sed "s|/$||; s|^\.|$folder|" \
        >"$folder/var/lib/dpkg/info/$name.list"
    for kind in shlibs symbols; do
        [[ -f $state/control/$kind ]] && cp "$state/control/$kind" "$folder/var/lib/dpkg/info/$name.$kind"
    done
    rm -rf "$state/control"
done
rm "$state"/archives/*.deb
cp "$state/installed" "$folder/var/lib/dpkg/status"
echo 1 >"$folder/var/lib/dpkg/info/format"

# A link to an absolute path would lead to this machine's own file.
find "$folder" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfnr "$folder$(readlink "$link")" "$link"
done
