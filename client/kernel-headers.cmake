# A wrapper such as musl-gcc hides the system's headers, and the kernel's with them. This lends the
# kernel's alone, so that nothing of another C library can slip in.
include(CheckIncludeFile)
set(CMAKE_REQUIRED_QUIET ON)
check_include_file(linux/perf_event.h PROFD_SEES_KERNEL_HEADERS)
if(PROFD_SEES_KERNEL_HEADERS)
  return()
endif()

set(lent ${CMAKE_CURRENT_BINARY_DIR}/kernel-headers)
file(MAKE_DIRECTORY ${lent})
foreach(folder linux asm asm-generic)
  find_path(PROFD_KERNEL_${folder} ${folder}/ioctl.h REQUIRED
    PATHS /usr/include/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)
  file(CREATE_LINK ${PROFD_KERNEL_${folder}}/${folder} ${lent}/${folder} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${lent})
