# Read by CPack once for each kind of package that it makes.
set(here ${CMAKE_CURRENT_LIST_DIR})
if(CPACK_PROFD_SYSROOT)
  set(ENV{DPKG_ADMINDIR} ${CPACK_PROFD_SYSROOT}/var/lib/dpkg)
  set(ENV{DEB_HOST_ARCH} ${CPACK_DEBIAN_PACKAGE_ARCHITECTURE})
endif()

if(CPACK_GENERATOR STREQUAL "DEB")
  # The service then names /usr/bin/profd, and not the folder in which the package is put together.
  set(CPACK_SET_DESTDIR ON)
  set(CPACK_INSTALL_PREFIX /usr)
  set(CPACK_PRE_BUILD_SCRIPTS ${here}/debian-layout.cmake)
elseif(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "this CPack cannot add the libraries to a tarball; use CMake 3.19 or later")
else()
  set(CPACK_PRE_BUILD_SCRIPTS ${here}/tarball-layout.cmake)
endif()
