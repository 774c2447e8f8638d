# The client library. It links libc alone and exports only its public names.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

file(GLOB core_sources CONFIGURE_DEPENDS api/*.c os/*.c sampler/*.c stream/*.c trace/*.c)
add_library(profd_core OBJECT ${core_sources})
target_include_directories(profd_core PUBLIC include)
target_link_libraries(profd_core PUBLIC Threads::Threads)

file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.c)
# The preload library has no hooks, so that a program always calls the ones that it was built with.
file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.c)
add_library(profd_shared SHARED ${hook_sources})
add_library(profd_static STATIC ${hook_sources})
add_library(profd_preload SHARED ${preload_sources})
foreach(library profd_shared profd_static profd_preload)
  target_link_libraries(${library} PRIVATE profd_core PUBLIC Threads::Threads)
  target_include_directories(${library} PUBLIC include)
endforeach()
set_target_properties(profd_shared profd_static PROPERTIES OUTPUT_NAME profd)
set_target_properties(profd_preload PROPERTIES OUTPUT_NAME profd-preload)

# nodelete: the sampler's thread outlives a dlclose. now: no lazy binding in a signal handler.
foreach(library profd_shared profd_preload)
  target_link_options(${library} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
endforeach()
