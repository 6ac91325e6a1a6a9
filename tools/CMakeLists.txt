add_executable(primjit-worker worker/main.cpp)
target_link_libraries(primjit-worker PRIVATE primjit_compilers primjit_vendor_compilers)
target_link_options(primjit-worker PRIVATE LINKER:--as-needed)
set_target_properties(primjit-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${helper_folder}")
if(PRIMJIT_WITH_LLVM)
  add_dependencies(primjit-worker primjit_llvm)
endif()
# A sanitized build borrows the worker of an ordinary one.
if(NOT PRIMJIT_SANITIZE)
  add_dependencies(primjit primjit-worker)
endif()

primjit_layer(conformance
  SOURCES selftest/reduce/argmin.cpp selftest/barrier.cpp selftest/clamps.cpp selftest/dialect.cpp
          selftest/expand/expand.cpp selftest/expressions.cpp selftest/folds.cpp selftest/groups.cpp
          selftest/harness.cpp selftest/histogram/histogram.cpp selftest/map/map.cpp
          selftest/globals.cpp
          selftest/large.cpp selftest/library.cpp selftest/library_sorts.cpp selftest/sort/merge.cpp
          selftest/reduce/portable.cpp selftest/select/runs.cpp selftest/search/search.cpp
          selftest/segmented_fold/segmented_fold.cpp selftest/segmented_sort/segmented_sort.cpp
          selftest/select/select.cpp selftest/semantics.cpp selftest/shapes.cpp selftest/strides.cpp
          selftest/sort/sort.cpp selftest/suite.cpp selftest/segmented_sort/top_k.cpp
          selftest/occupancy.cpp selftest/protocols.cpp selftest/values.cpp
          selftest/bool_reads.cpp selftest/conversions.cpp
          selftest/scatter/scatter.cpp selftest/stored_types.cpp selftest/vendor_headers.cpp
          selftest/standard/standard.cpp
          selftest/intrinsics/cooperation.cpp selftest/intrinsics/formulas.cpp
          selftest/intrinsics/integers.cpp selftest/intrinsics/rounding.cpp
          selftest/intrinsics/special.cpp
  USES primjit_api)

# One source is both compiled for the host and given to the devices.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS selftest/standard/probe.cuh)
file(READ selftest/standard/probe.cuh probe)
file(CONFIGURE OUTPUT selftest/standard_probe.inc CONTENT "R\"probe(@probe@)probe\"" @ONLY)
set_source_files_properties(selftest/standard/standard.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/selftest")

# The suite's time goes into compiles and kernels, and this builds in a third of the time.
target_compile_options(primjit_conformance PRIVATE "$<$<CONFIG:Release>:-Og>")

# The file formats, apart from the commands so that tests can call them.
primjit_layer(formats
  SOURCES cli/disassemble.cpp cli/host_array.cpp cli/manifest.cpp cli/npy.cpp cli/time_text.cpp
  USES primjit_core)

primjit_layer(checker USES primjit_api primjit_formats)

add_executable(primjit-cli cli/cache.cpp cli/compile.cpp cli/doctor.cpp cli/explain.cpp
  cli/invocation.cpp cli/main.cpp cli/options.cpp cli/prewarm.cpp cli/run.cpp
  cli/selftest.cpp cli/task.cpp cli/tune.cpp)
if(PRIMJIT_WITH_SIM)
  target_sources(primjit_checker PRIVATE check/laws.cpp check/monitor.cpp
    check/runs.cpp check/shadow.cpp check/subject.cpp)
  target_sources(primjit-cli PRIVATE cli/check.cpp)
else()
  target_sources(primjit_checker PRIVATE cli/check_left_out.cpp)
endif()
add_executable(primjit::command ALIAS primjit-cli)
set_target_properties(primjit-cli PROPERTIES OUTPUT_NAME primjit EXPORT_NAME command)
target_link_libraries(primjit-cli PRIVATE primjit_checker primjit_conformance
  primjit_vendor_compilers CLI11::CLI11)
if(NOT PRIMJIT_SANITIZE)
  add_dependencies(primjit-cli primjit-worker)
endif()

if(PRIMJIT_BUILD_TESTS)
  add_subdirectory(bench)
endif()

set(PRIMJIT_SYSROOT "" CACHE PATH
  "A conda environment with the oldest glibc and libstdc++ that the standalone packages run on")
set(PRIMJIT_CARRIED_TBB "" CACHE FILEPATH "A libtbb.so.12 that needs no more than those")
if(PRIMJIT_SYSROOT)
  add_subdirectory(package)
endif()
