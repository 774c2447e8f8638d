# A toolchain file, to build for aarch64 on another machine: see docs/install.md. PROFD_SYSROOT, in
# the environment, is a folder with that processor's libraries and their headers.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(PROFD_SYSROOT "$ENV{PROFD_SYSROOT}" CACHE PATH "Libraries and headers for aarch64")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PROFD_SYSROOT)
set(CMAKE_SYSROOT ${PROFD_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${PROFD_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${PROFD_SYSROOT}/usr/lib/aarch64-linux-gnu/pkgconfig:${PROFD_SYSROOT}/usr/share/pkgconfig)

# The program writes its own man pages.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${PROFD_SYSROOT})
