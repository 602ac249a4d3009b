find_package(benchmark REQUIRED)

add_executable(engine_bench engine_bench.cpp)
target_link_libraries(engine_bench PRIVATE muster_engine benchmark::benchmark_main)

add_executable(topology_bench topology_bench.cpp)
target_link_libraries(topology_bench PRIVATE muster_engine benchmark::benchmark_main)

add_executable(planning_bench planning_bench.cpp)
target_link_libraries(planning_bench PRIVATE muster_capacity benchmark::benchmark_main)
