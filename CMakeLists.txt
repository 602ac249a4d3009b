cmake_minimum_required(VERSION 3.25)
project(muster VERSION 0.1.0 LANGUAGES CXX)

option(MUSTER_TESTS "Build the tests and benchmarks" ON)
option(MUSTER_FUZZER "Build libFuzzer's program" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

# A folder includes only from folders listed before it; tests/layers checks that.
muster_layer(base USES Boost::json fmt::fmt PkgConfig::yaml OpenSSL::Crypto)
muster_layer(api USES muster_base PkgConfig::re2)
muster_layer(fit USES muster_api)
muster_layer(promql USES muster_base)
muster_layer(gpu USES muster_api muster_promql)
muster_layer(rules USES muster_gpu)
muster_layer(jobs USES muster_api PkgConfig::re2)
muster_layer(engine USES muster_fit)
# g++ 12 takes the move of a small_vector for a read past its inline buffer.
target_compile_options(muster_engine PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
muster_layer(lifecycle USES muster_api)
muster_layer(multikueue USES muster_jobs muster_lifecycle)
muster_layer(capacity USES muster_fit)
muster_layer(insight USES muster_engine muster_gpu muster_lifecycle)
muster_layer(simulate USES muster_insight)
muster_layer(net USES muster_base Boost::url CURL::libcurl OpenSSL::SSL spdlog::spdlog
                      Threads::Threads)
muster_layer(kube USES muster_api muster_net)
muster_layer(prometheus USES muster_kube muster_gpu)
muster_layer(survey USES muster_prometheus muster_insight)
muster_layer(controllers USES muster_jobs muster_engine muster_lifecycle muster_kube
                              muster_capacity muster_insight muster_multikueue muster_prometheus
                              muster_prometheus_client)
muster_layer(dashboard USES muster_survey muster_capacity ZLIB::ZLIB)
muster_layer(endpoints USES muster_controllers muster_rules)
muster_layer(install USES muster_jobs muster_kube ZLIB::ZLIB)
muster_layer(sandbox USES muster_install muster_promql)
muster_layer(cli USES muster_simulate muster_survey muster_endpoints muster_install muster_sandbox)

include(cmake/program.cmake)
include(cmake/web.cmake)

if(MUSTER_FUZZER)
  include(cmake/fuzzer.cmake)
endif()

if(MUSTER_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
