# PROFD_SANITIZE instruments whatever links profd_sanitize: the daemon, the command, unit tests and
# fuzz targets. They use the client through profd_inner_client, which keeps its inner names and is
# instrumented too.
set(PROFD_SANITIZE "" CACHE STRING "address (with undefined), thread, or fuzzer (needs clang)")
add_library(profd_sanitize INTERFACE)

get_target_property(core_sources profd_core SOURCES)
file(GLOB hook_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/client/hooks/*.c)
add_library(profd_inner_client STATIC ${core_sources} ${hook_sources})
target_include_directories(profd_inner_client PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(profd_inner_client PUBLIC Threads::Threads ${CMAKE_DL_LIBS} profd_sanitize)

if(NOT PROFD_SANITIZE)
  return()
endif()

set(sanitizers_address address,undefined)
set(sanitizers_thread thread)
set(sanitizers_fuzzer fuzzer-no-link,address,undefined)
if(NOT DEFINED sanitizers_${PROFD_SANITIZE})
  message(FATAL_ERROR "PROFD_SANITIZE is '${PROFD_SANITIZE}'; use address, thread or fuzzer")
endif()
set(sanitize -fsanitize=${sanitizers_${PROFD_SANITIZE}})
# gcc warns that ThreadSanitizer does not model fences.
target_compile_options(profd_sanitize INTERFACE ${sanitize} -fno-sanitize-recover=all
  -fno-omit-frame-pointer -O1 $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
target_link_options(profd_sanitize INTERFACE ${sanitize})

# The libraries go into programs that have no sanitizer's runtime, so they can only trap.
if(PROFD_SANITIZE STREQUAL "address")
  foreach(library profd_core profd_shared profd_static profd_preload profd_itt)
    target_compile_options(${library} PRIVATE -fsanitize=undefined -fsanitize-undefined-trap-on-error)
  endforeach()
endif()
