find_package(doctest REQUIRED)
find_package(rapidcheck REQUIRED)

primjit_layer(testing SOURCES common/main.cpp common/testing.cpp 
  USES primjit_api primjit_formats doctest::doctest)
target_compile_definitions(primjit_testing PRIVATE
  PRIMJIT_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Test code is run once, and compiles in half the time without the optimiser.
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-O0>")

add_library(primjit-fault-shim MODULE faults/shim.cpp)
target_link_libraries(primjit-fault-shim PRIVATE primjit_options ${CMAKE_DL_LIBS})
set_target_properties(primjit-fault-shim PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(primjit-fault-shim PRIVATE -fno-sanitize=all)

add_executable(primjit-statics faults/statics.cpp)
target_link_libraries(primjit-statics PRIVATE primjit_options primjit::primjit)

add_executable(primjit-tests
  check/fibers.cpp check/findings.cpp
  cli/commands.cpp cli/deployment.cpp conformance/gpu_compiles.cpp conformance/mutations.cpp
  conformance/barrier.cpp conformance/every_primitive.cpp conformance/examples.cpp
  conformance/pages.cpp
  faults/cache.cpp faults/housekeeping.cpp faults/machine.cpp faults/processes.cpp faults/remote.cpp
  faults/threads.cpp faults/workers.cpp unit/arguments.cpp unit/c_api.cpp
  unit/compilers.cpp unit/formats.cpp unit/mistakes.cpp
  unit/headers.cpp unit/installations.cpp unit/kernels.cpp unit/llvm.cpp unit/newer_gpu.cpp
  unit/language.cpp
  unit/layers.cpp unit/pins.cpp unit/properties.cpp unit/requests.cpp unit/tuner.cpp unit/types.cpp
  faults/guest.cpp
  conformance/limit_trial.cpp conformance/limits.cpp conformance/ptx_size.cpp
  conformance/float16.cpp unit/standard_headers.cpp unit/shared_code.cpp unit/launching.cpp
  check/loops.cpp
  conformance/math.cpp
  faults/redis_servers.cpp faults/remote_access.cpp faults/remote_cluster.cpp faults/remote_tls.cpp)
target_link_libraries(primjit-tests PRIVATE primjit_testing primjit_conformance primjit_checker
  primjit_vendor_compilers rapidcheck)
add_dependencies(primjit-tests primjit-cli primjit-fault-shim)

# The oldest LLVM that we support gets a module of its own, which a test runs some cases with.
primjit_find_llvm(old_llvm 19)
if(PRIMJIT_WITH_LLVM AND old_llvm_version AND NOT PRIMJIT_SANITIZE)
  primjit_add_llvm_module(primjit-old-llvm old_llvm "${output}/lib/test/llvm19")
  add_dependencies(primjit-tests primjit-old-llvm)
endif()
target_compile_definitions(primjit-tests PRIVATE
  PRIMJIT_LLVM_VERSION="${llvm_version}" PRIMJIT_CLANG_PROGRAM="${llvm_root}/bin/clang"
  PRIMJIT_OLD_CLANG_LIBRARY="${old_llvm_clang}" PRIMJIT_OLD_LLVM_LIBRARY="${old_llvm_library}")

# A test that must print something runs under this, which also checks its exit status.
set(expect_output "${CMAKE_CURRENT_SOURCE_DIR}/common/expect_output.sh")
add_test(NAME "a failure with the expected output" COMMAND "${expect_output}" yes sh -c "echo yes && false")
add_test(NAME "a success without the expected output" COMMAND "${expect_output}" yes sh -c "echo yes >&2")
set_tests_properties("a failure with the expected output" "a success without the expected output"
  PROPERTIES WILL_FAIL ON)

# A test with this among its arguments runs only under `ctest -C full`, which keeps CI short.
set(full CONFIGURATIONS full)

# The label `quick` marks the subset for the inner loop.
set(quick_suites arguments "c api" cache cli deployment formats housekeeping layers pins properties requests threads types)
set(suites ${quick_suites} bench check compilers "every primitive" examples
  "gpu compiles" guest headers "shared code" kernels limits loops machine math mutations pages processes remote
  "remote access" "remote cluster" "remote tls" tuner workers)
set(full_suites "bench beside cub" "other gpus" "remote crowd")
foreach(suite IN LISTS suites)
  add_test(NAME "${suite}" COMMAND primjit-tests "--test-suite=${suite}")
endforeach()
foreach(suite IN LISTS full_suites)
  add_test(NAME "${suite}" COMMAND primjit-tests "--test-suite=${suite}" ${full})
endforeach()
list(APPEND suites ${full_suites})
set_tests_properties(${suites} PROPERTIES FAIL_REGULAR_EXPRESSION "test cases: +0 " TIMEOUT 600)
set_tests_properties("every primitive" PROPERTIES COST 150)
set_tests_properties(${quick_suites} PROPERTIES LABELS quick)
if(NOT DEFINED ENV{CI})
  set_tests_properties("bench beside cub" PROPERTIES SKIP_REGULAR_EXPRESSION "not measured: ")
endif()
list(APPEND suites "cuda mutations" "hip mutations" fences "ptx size" float16)  # See conformance/.
list(JOIN suites "," listed)
add_test(NAME "every suite is listed" COMMAND "${expect_output}" "filters: 0$"
  "$<TARGET_FILE:primjit-tests>" --count "--test-suite-exclude=${listed}")

function(primjit_program_test name)
  add_test(NAME "${name}" COMMAND ${ARGN})
  set_tests_properties("${name}" PROPERTIES
    ENVIRONMENT "PRIMJIT_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache")
endfunction()

primjit_program_test("selftest cpu" primjit-cli selftest --device cpu)
# The two simulators share the cases.
primjit_program_test("selftest sim32" primjit-cli selftest --device sim32 --shard 1/2)
primjit_program_test("selftest sim64" primjit-cli selftest --device sim64 --shard 2/2)
primjit_program_test("selftest sim32, the rest" primjit-cli selftest --device sim32 --shard 2/2 ${full})
primjit_program_test("selftest sim64, the rest" primjit-cli selftest --device sim64 --shard 1/2 ${full})
set_tests_properties("selftest cpu" "selftest sim32" "selftest sim64" PROPERTIES COST 100)
primjit_program_test("large cpu" primjit-cli selftest --device cpu --large --filter large:)
# A simulator takes minutes for each, whatever its warps' width.
primjit_program_test("large sim32" primjit-cli selftest --device sim32 --large --filter "large: folds"
  ${full})
set_tests_properties("large sim32" PROPERTIES COST 200)
add_test(NAME "no old record" COMMAND "${CMAKE_COMMAND}" -E rm -f selftest.jsonl)
set_tests_properties("no old record" PROPERTIES FIXTURES_SETUP clean)
set_tests_properties("selftest cpu" PROPERTIES FIXTURES_REQUIRED clean FIXTURES_SETUP record)
set_property(TEST "selftest cpu" APPEND PROPERTY ENVIRONMENT PRIMJIT_RECORD=selftest.jsonl)
set_tests_properties("gpu compiles" PROPERTIES FIXTURES_REQUIRED record COST 50)
foreach(device cuda hip)
  primjit_program_test("selftest ${device}" primjit-cli selftest --device ${device} --large)
  set_tests_properties("selftest ${device}" PROPERTIES
    SKIP_REGULAR_EXPRESSION "cannot load the (NVIDIA driver|HIP runtime);reports 0 GPUs")
endforeach()
primjit_program_test("selftest sim32, short" primjit-cli selftest --device sim32 --filter "block 48")
set_tests_properties("selftest sim32, short" PROPERTIES LABELS quick)

if(PRIMJIT_SANITIZE)
  # Kernels are not instrumented, so further tile shapes and types would reach no further host code.
  foreach(part meaning expression)
    primjit_program_test("sanitized ${part}" primjit-cli selftest --device cpu --filter ${part})
  endforeach()
  primjit_program_test("sanitized sim32" primjit-cli selftest --device sim32 --filter "block 48")
  add_executable(primjit-thread-tests faults/threads.cpp)
  target_link_libraries(primjit-thread-tests PRIVATE primjit_testing)
  add_test(NAME "threads alone" COMMAND primjit-thread-tests)
endif()

# It fails if a result differs from a peer's.
primjit_program_test("bench std" "${expect_output}" "\"measure\": \"[^\"]*reduce_by_key"
  "$<TARGET_FILE:primjit-bench-std>" all 14)

if(TARGET primjit-bench-gpu)
  primjit_program_test("bench gpu, rehearsed" primjit-bench-gpu rehearse)
  set_tests_properties("bench gpu, rehearsed" PROPERTIES FAIL_REGULAR_EXPRESSION FAILED)
endif()

add_subdirectory(emulator)
add_subdirectory(drivers)
add_subdirectory(conformance)
add_subdirectory(fuzz)
if(NOT PRIMJIT_SANITIZE)
  add_subdirectory(embedding)
  add_subdirectory(examples)
endif()

if(PRIMJIT_WITH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(pytest "${Python_EXECUTABLE}" -m pytest -q)
  foreach(part numpy frameworks kit)
    primjit_program_test("python ${part}" ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}/python/${part}")
  endforeach()
  set(distributed "${CMAKE_CURRENT_SOURCE_DIR}/python/distributed")
  primjit_program_test("python distributed" ${pytest} "${distributed}" -m "not full")
  primjit_program_test("python distributed, in full" ${pytest} "${distributed}" ${full})
  foreach(part numpy frameworks kit distributed "distributed, in full")
    # If the host forbids writing bytecode, each process would compile NumPy's and PyTorch's sources.
    set_property(TEST "python ${part}" APPEND PROPERTY ENVIRONMENT PYTHONDONTWRITEBYTECODE=
      "PYTHONPATH=${PROJECT_BINARY_DIR}/python" "PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/pycache")
    set_tests_properties("python ${part}" PROPERTIES COST 160)
  endforeach()
  set_property(TEST "python distributed, in full" APPEND PROPERTY ENVIRONMENT PRIMJIT_TEST_FULL=1)
  set_property(TEST "python kit" APPEND PROPERTY ENVIRONMENT "PRIMJIT_BUILD=${PROJECT_BINARY_DIR}"
    "PRIMJIT_KIT_PYTHON=${PRIMJIT_PYTHON312}")
  set_tests_properties("python kit" PROPERTIES COST 120 TIMEOUT 1200)
  # That is pytest's status if the frameworks are not installed.
  set_tests_properties("python frameworks" "python distributed" "python distributed, in full"
    PROPERTIES SKIP_RETURN_CODE 5)

  set(install_test "${CMAKE_CURRENT_SOURCE_DIR}/install/run.sh" "${PROJECT_BINARY_DIR}")
  add_test(NAME install COMMAND ${install_test})
  add_test(NAME "install from git" COMMAND ${install_test} pip_from_git ${full})
  if(PRIMJIT_SYSROOT)
    add_test(NAME "selftest on the oldest host" COMMAND ${install_test} archive_conformance ${full})
  endif()
  set_tests_properties(install PROPERTIES COST 150)
endif()
