add_executable(store_bench workloads/store_bench.c)
target_link_libraries(store_bench PRIVATE profd_daemon)
