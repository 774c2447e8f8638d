cmake_minimum_required(VERSION 3.18)
project(profd VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "A wall-clock profiler for Linux that feeds the Firefox Profiler")

option(PROFD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra $<$<BOOL:${PROFD_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE PROFD_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
find_package(Threads REQUIRED)

add_subdirectory(client)
include(cmake/sanitize.cmake)
add_subdirectory(daemon)

add_executable(profd_demo EXCLUDE_FROM_ALL examples/demo.c)
target_link_libraries(profd_demo PRIVATE Threads::Threads)
set_target_properties(profd_demo PROPERTIES OUTPUT_NAME profd-demo)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
