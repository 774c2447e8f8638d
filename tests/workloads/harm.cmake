# Programs that a profiler could easily harm. Calls are bound at the start, since the dynamic
# linker's first look-up of one takes more stack than a small coroutine has.
function(harm_workload name source)
  add_executable(${name} workloads/${source}.c)
  target_compile_options(${name} PRIVATE -O2 -g -fno-optimize-sibling-calls)
  target_link_options(${name} PRIVATE -Wl,-z,now ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

foreach(name harm_processes harm_stacks harm_filters harm_limits harm_locks harm_signals
    killing_filter cpu_hopper tenths)
  harm_workload(${name} ${name})
endforeach()
harm_workload(tenths_static tenths -static)

add_library(no_schedstat MODULE workloads/no_schedstat.c)
set_target_properties(no_schedstat PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
