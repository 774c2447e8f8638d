# Two builds of one program, of which the second parses three times as slowly.
foreach(name answers answers_slower)
  add_executable(${name} workloads/answers.c)
  target_link_libraries(${name} PRIVATE profd_shared Threads::Threads)
  target_compile_options(${name} PRIVATE -O2 -g -fno-optimize-sibling-calls -fno-sanitize=all)
endforeach()
target_compile_definitions(answers PRIVATE PARSE_MS=100)
target_compile_definitions(answers_slower PRIVATE PARSE_MS=300)

add_executable(chores workloads/chores.c)
target_link_libraries(chores PRIVATE profd_shared Threads::Threads)
target_compile_options(chores PRIVATE -O2 -g -fno-optimize-sibling-calls -fno-sanitize=all)
