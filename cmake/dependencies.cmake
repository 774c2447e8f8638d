# The daemon's libraries. If any is missing, one message names all the packages to install.
find_package(PkgConfig)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "pkg-config is missing; install the package pkg-config, or pkgconf")
endif()

# The least version, then the package on Debian and Ubuntu, on Fedora, and on Arch.
set(needs
  "libuv>=1.40 libuv1-dev libuv-devel libuv"
  "jansson>=2.13 libjansson-dev jansson-devel jansson"
  "libzstd>=1.4.8 libzstd-dev libzstd-devel zstd"
  "zlib>=1.2.11 zlib1g-dev zlib-devel zlib"
  "libmicrohttpd>=0.9.72 libmicrohttpd-dev libmicrohttpd-devel libmicrohttpd"
  "libdw>=0.183 libdw-dev elfutils-devel libelf"
  "libelf>=0.183 libelf-dev elfutils-libelf-devel libelf")
set(modules)
set(missing)
foreach(need ${needs})
  separate_arguments(words UNIX_COMMAND ${need})
  list(POP_FRONT words module debian fedora arch)
  list(APPEND modules ${module})
  string(MAKE_C_IDENTIFIER "PROFD_HAS_${module}" prefix)
  pkg_check_modules(${prefix} QUIET ${module})
  if(NOT ${prefix}_FOUND)
    string(APPEND missing "\n  ${module}: install ${debian} (Fedora: ${fedora}; Arch: ${arch})")
  endif()
endforeach()

find_library(IBERTY_LIBRARY iberty)
if(NOT IBERTY_LIBRARY)
  string(APPEND missing
    "\n  libiberty: install libiberty-dev (Fedora: binutils-devel; Arch: binutils)")
endif()
if(missing)
  message(FATAL_ERROR "Libraries are missing or too old:${missing}")
endif()
pkg_check_modules(DEPS REQUIRED IMPORTED_TARGET ${modules})
pkg_check_modules(CAPSTONE IMPORTED_TARGET capstone)
