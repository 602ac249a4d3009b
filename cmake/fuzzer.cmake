# libFuzzer's program. Above the layer of jobs it takes single files, which spares most of a build.
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.cpp)
list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cpp$")
add_executable(fuzzer ${fuzz_sources} src/controllers/lineage.cpp src/endpoints/reviews.cpp
                      src/endpoints/router.cpp src/endpoints/metrics_api/request.cpp
                      src/kube/watch_framing.cpp src/net/http.cpp src/rules/template.cpp)
target_include_directories(fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(fuzzer PRIVATE MUSTER_SOURCE_DIR="../..")
target_link_libraries(fuzzer PRIVATE muster_multikueue muster_promql CURL::libcurl)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
