# Programs that wait for known things.
foreach(name waits_kinds waits_locks)
  add_executable(${name} workloads/${name}.c)
  target_compile_options(${name} PRIVATE -O2 -g -fno-optimize-sibling-calls -fno-sanitize=all)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
