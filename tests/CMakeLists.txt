find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE GTest::gmock GTest::gtest_main rapidcheck muster_base)
# RE2 brings -pthread to most tests, and the precompiled header is valid only under equal flags.
target_compile_options(test_settings INTERFACE -O0 -pthread)
target_compile_definitions(test_settings INTERFACE MUSTER_SOURCE_DIR="../..")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC test_settings)
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h> <fmt/format.h>
                          <boost/json/value.hpp> <chrono>)

add_custom_target(unit_tests)

# One program for one folder of tests/, which mirrors src/. It runs in the build folder.
function(muster_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_support muster_${name} ${ARGN})
  target_precompile_headers(${name}_tests REUSE_FROM test_support)
  add_dependencies(unit_tests ${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

foreach(layer base api fit promql gpu rules jobs engine lifecycle capacity insight simulate
              net kube prometheus controllers endpoints install sandbox cli)
  muster_tests(${layer})
endforeach()
muster_tests(dashboard)
muster_tests(multikueue)

# The fuzzer's targets, run on their seeds.
add_library(muster_fuzz ALIAS muster_endpoints)
muster_tests(fuzz)

# The simulation runs thousands of seeds, so it takes the preset's optimisation. It shares no object
# with the other tests, whose unoptimised copies of inline functions the linker would prefer.
file(GLOB_RECURSE simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
add_executable(simulation_tests ${simulation_sources})
target_include_directories(simulation_tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(simulation_tests PRIVATE muster_controllers GTest::gmock GTest::gtest_main)
add_dependencies(unit_tests simulation_tests)
add_test(NAME simulation COMMAND simulation_tests --gtest_brief=1)
