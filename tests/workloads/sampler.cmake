# Programs for the sampler's tests and benchmarks. Those in runtimes/ are built by their tests.
function(sampler_workload name source)
  add_executable(${name} workloads/${source}.c)
  target_compile_options(${name} PRIVATE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
endfunction()

foreach(name split states host_signals host_lives host_stacks no_perf host_service
    callers clock_cost gaps handoffs pingpong timed replay)
  sampler_workload(${name} ${name})
endforeach()
target_link_libraries(host_service PRIVATE profd_shared)
target_link_libraries(replay PRIVATE profd_daemon profd_inner_client)

sampler_workload(split_linked split -DLINKED)
target_link_libraries(split_linked PRIVATE profd_shared)
sampler_workload(split_linked_static split -DLINKED)
target_link_libraries(split_linked_static PRIVATE profd_static)
sampler_workload(host_signals_linked host_signals -DLINKED)
target_link_libraries(host_signals_linked PRIVATE profd_shared)

sampler_workload(split_static split)
target_link_options(split_static PRIVATE -static)
sampler_workload(callers_static callers)
target_link_options(callers_static PRIVATE -static)
sampler_workload(split_no_tables split
  -g0 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables)
sampler_workload(states_frame_pointers states -fno-omit-frame-pointer)

foreach(name first second)
  add_library(plugin_${name} MODULE workloads/plugin.c)
  target_compile_options(plugin_${name} PRIVATE -O2 -fno-optimize-sibling-calls)
  target_compile_definitions(plugin_${name} PRIVATE PLUGIN_WORK=${name}_plugin_work)
  set_target_properties(plugin_${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
