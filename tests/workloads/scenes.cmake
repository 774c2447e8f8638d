add_executable(scenes workloads/scenes.c)
target_link_libraries(scenes PRIVATE profd_shared Threads::Threads)
target_compile_options(scenes PRIVATE
  -O2 -g -fno-optimize-sibling-calls -fno-builtin-memcpy -fno-sanitize=all)
