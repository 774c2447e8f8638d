# Each unit/*_test.c is one cmocka program. Each workloads/*.cmake adds programs to profile.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE profd_daemon profd_static PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

file(GLOB workload_lists CONFIGURE_DEPENDS workloads/*.cmake)
foreach(list ${workload_lists})
  include(${list})
endforeach()
