# A project of someone else's, which takes profd from a git URL if it is given one, else installed.
cmake_minimum_required(VERSION 3.19)
project(outside C)

if(PROFD_URL)
  include(FetchContent)
  FetchContent_Declare(profd GIT_REPOSITORY ${PROFD_URL} GIT_TAG main)
  FetchContent_MakeAvailable(profd)
else()
  find_package(profd 0.1 REQUIRED)
endif()

add_executable(shared main.c)
target_link_libraries(shared PRIVATE profd::client)
add_executable(static main.c)
target_link_libraries(static PRIVATE profd::client_static)
