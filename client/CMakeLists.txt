# The client library. It links libc alone and exports only its public names.
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(kernel-headers.cmake)
# Fortified calls are glibc's alone, and the preload library reaches children that use musl.
add_compile_options(-fno-plt -fno-lto -fdata-sections -U_FORTIFY_SOURCE)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS api/*.c code/*.c engines/*.c guest/*.c
  heap/*.c ledger/*.c os/*.c sampler/*.c scripts/*.c states/*.c stream/*.c tasks/*.c
  trace/*.c waits/*.c)
add_library(profd_core OBJECT ${core_sources}
  ${CMAKE_CURRENT_SOURCE_DIR}/cpu/${PROFD_PROCESSOR}.c)
# In any build type, since a wrapper of malloc must end in a jump.
set_source_files_properties(heap/wrappers.c PROPERTIES COMPILE_OPTIONS -O2)
target_include_directories(profd_core PUBLIC include)
target_link_libraries(profd_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.c)
# The preload library has no hooks, so that a program always calls the ones that it was built with.
file(GLOB hook_sources CONFIGURE_DEPENDS hooks/*.c)
# A hook keeps its frame, by which the daemon knows what to take out of a stack.
set_source_files_properties(${hook_sources} PROPERTIES COMPILE_OPTIONS -fno-optimize-sibling-calls)
add_library(profd_shared SHARED ${hook_sources})
add_library(profd_static STATIC ${hook_sources})
add_library(profd_preload SHARED ${preload_sources})
foreach(library profd_shared profd_static profd_preload)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:profd_core>
    PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
endforeach()
set_target_properties(profd_shared profd_static PROPERTIES OUTPUT_NAME profd)
set_target_properties(profd_shared PROPERTIES EXPORT_NAME client)
set_target_properties(profd_static PROPERTIES EXPORT_NAME client_static)
add_library(profd::client ALIAS profd_shared)
add_library(profd::client_static ALIAS profd_static)
# clang-tidy 14 loses track of va_start in a file that it is given twice.
set_target_properties(profd_static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(profd_preload PROPERTIES OUTPUT_NAME profd-preload)

# One object with its inner names made local, so that none can clash with a name of the host's.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/profd.o)
add_custom_command(TARGET profd_static POST_BUILD
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:profd_static> -o ${merged}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
  COMMAND ${CMAKE_COMMAND} -E rm $<TARGET_FILE:profd_static>
  COMMAND ${CMAKE_AR} rcs $<TARGET_FILE:profd_static> ${merged}
  VERBATIM)

# The collector that `--itt` points a program's ITT calls at. It needs no sampler.
file(GLOB itt_sources CONFIGURE_DEPENDS itt/*.c)
add_library(profd_itt SHARED ${itt_sources}
  "$<FILTER:$<TARGET_OBJECTS:profd_core>,INCLUDE,profd_core.dir/[./]*(trace/|cpu/|os/(perf_event|proc|seccomp|socket))>")
target_link_libraries(profd_itt PRIVATE Threads::Threads)
set_target_properties(profd_itt PROPERTIES OUTPUT_NAME profd-itt)

# nodelete: the sampler's thread outlives a dlclose. now: no lazy binding in a signal handler.
foreach(library profd_shared profd_preload profd_itt)
  target_link_options(${library} PRIVATE LINKER:-z,nodelete LINKER:-z,now)
  set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
endforeach()
# Every process of a recording loads it, and pays for each segment and each page that it touches.
target_link_options(profd_preload PRIVATE LINKER:-z,noseparate-code LINKER:--sort-section=alignment)
target_link_options(profd_shared PRIVATE
  "LINKER:--version-script,${CMAKE_CURRENT_SOURCE_DIR}/libprofd.map")

# Other tools that the same hooks can feed.
option(PROFD_WITH_ITT "Send zones and lock events to an ITT collector too, such as VTune's" OFF)
option(PROFD_WITH_TRACY "Send zones and lock events to Tracy too" OFF)

function(profd_add_backend name library)
  string(TOUPPER ${name} upper_name)
  foreach(target profd_shared profd_static)
    target_sources(${target} PRIVATE backends/backends.c backends/${name}.c)
    target_compile_definitions(${target} PRIVATE PROFD_WITH_${upper_name})
    target_link_libraries(${target} PRIVATE ${library})
  endforeach()
endfunction()

if(PROFD_WITH_ITT)
  find_package(ittapi CONFIG REQUIRED)
  profd_add_backend(itt ittapi::ittnotify)
endif()
if(PROFD_WITH_TRACY)
  find_package(Tracy CONFIG REQUIRED)
  profd_add_backend(tracy Tracy::TracyClient)
endif()
