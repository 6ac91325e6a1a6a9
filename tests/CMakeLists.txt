find_package(doctest REQUIRED)

primjit_layer(testing SOURCES common/main.cpp common/testing.cpp USES primjit_api doctest::doctest)
target_compile_definitions(primjit_testing PRIVATE
  PRIMJIT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
add_dependencies(primjit_testing primjit-cli)
# Test code is run once, and compiles in half the time without the optimiser.
add_compile_options(-O0)

add_executable(primjit-tests
  cli/commands.cpp conformance/gpu_compiles.cpp conformance/mutations.cpp faults/cache.cpp
  faults/workers.cpp unit/arguments.cpp unit/compilers.cpp unit/formats.cpp unit/requests.cpp
  unit/types.cpp)
target_link_libraries(primjit-tests PRIVATE primjit_testing primjit_conformance primjit_formats)
add_dependencies(primjit-tests primjit-bench)

# The label `quick` marks the subset for the inner loop.
set(quick_suites arguments cache cli formats requests types)
set(suites ${quick_suites} compilers "gpu compiles" mutations workers)
foreach(suite IN LISTS suites)
  add_test(NAME "${suite}" COMMAND primjit-tests "--test-suite=${suite}")
  set_tests_properties("${suite}" PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 ")
endforeach()
set_tests_properties(${quick_suites} PROPERTIES LABELS quick)
# Whatever a suite that is not listed above holds.
list(JOIN suites "," listed)
add_test(NAME "other suites" COMMAND primjit-tests "--test-suite-exclude=${listed}")

function(primjit_program_test name)
  add_test(NAME "${name}" COMMAND ${ARGN})
  set_tests_properties("${name}" PROPERTIES
    ENVIRONMENT "PRIMJIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
endfunction()

foreach(device cpu sim32 sim64)
  primjit_program_test("selftest ${device}" primjit-cli selftest --device ${device} --large)
  set_tests_properties("selftest ${device}" PROPERTIES COST 100)
endforeach()
foreach(device cuda hip)
  primjit_program_test("selftest ${device}" primjit-cli selftest --device ${device} --large)
  set_tests_properties("selftest ${device}" PROPERTIES
    SKIP_REGULAR_EXPRESSION "cannot load the (NVIDIA driver|HIP runtime);reports 0 GPUs")
endforeach()
primjit_program_test("selftest sim32, short" primjit-cli selftest --device sim32 --filter "block 48")
set_tests_properties("selftest sim32, short" PROPERTIES LABELS quick)

add_executable(example-quickstart "${PROJECT_SOURCE_DIR}/docs/examples/quickstart.cpp")
target_link_libraries(example-quickstart PRIVATE primjit_options primjit::primjit)
primjit_program_test("example" example-quickstart)
set_tests_properties("example" PROPERTIES LABELS quick
  PASS_REGULAR_EXPRESSION "peak 5\ndot 26\ndigits 1 12 123\n")

add_subdirectory(drivers)
