add_executable(service workloads/service.c)
target_link_libraries(service PRIVATE profd_static)

add_executable(synthetic workloads/synthetic.c workloads/synthetic_stacks.c
  ${PROJECT_SOURCE_DIR}/client/os/socket.c ${PROJECT_SOURCE_DIR}/client/cpu/${CMAKE_SYSTEM_PROCESSOR}.c)
# Its stacks are copied whole, so they must be where the stack pointer says, and small.
target_compile_options(synthetic PRIVATE -O2 -g -fno-optimize-sibling-calls -fno-sanitize=all)
target_link_options(synthetic PRIVATE -fno-sanitize=all)
