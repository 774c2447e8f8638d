# Programs with zones and locks. Those in itt/ need other tools, so their tests build them.
foreach(name zones zones_misuse zones_bench locks_own locks_pthread)
  add_executable(${name} workloads/${name}.c)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
foreach(name zones zones_misuse zones_bench locks_own)
  target_link_libraries(${name} PRIVATE profd_shared)
endforeach()

add_executable(zones_static workloads/zones.c)
target_link_libraries(zones_static PRIVATE profd_static)
