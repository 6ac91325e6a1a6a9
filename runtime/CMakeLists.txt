file(GLOB_RECURSE templates CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/templates/*.cuh")
set(embed "${PROJECT_SOURCE_DIR}/tools/cmake/embed_templates.cmake")
add_custom_command(
  OUTPUT embedded_templates.cpp
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}/templates"
          -DOUTPUT=embedded_templates.cpp -P "${embed}"
  DEPENDS ${templates} "${embed}"
  VERBATIM)

# Sets RESULT to every source file in the folders that follow it.
function(primjit_sources_in result)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${found} PARENT_SCOPE)
endfunction()

primjit_sources_in(sources types user_code request description codegen launch)
primjit_layer(core SOURCES ${sources} embedded_templates.cpp USES primjit_cache)

primjit_sources_in(sources primitives)
primjit_layer(primitives SOURCES ${sources} USES primjit_core)

primjit_layer(backends USES primjit_core)
foreach(backend cpu cuda hip sim)
  string(TOUPPER ${backend} name)
  if(PRIMJIT_WITH_${name})
    target_sources(primjit_backends PRIVATE backends/${backend}/executor.cpp)
  else()
    target_sources(primjit_backends PRIVATE backends/left_out.cpp)
    set_property(SOURCE backends/left_out.cpp APPEND PROPERTY COMPILE_DEFINITIONS
      PRIMJIT_WITHOUT_${name})
  endif()
endforeach()
if(PRIMJIT_WITH_CUDA OR PRIMJIT_WITH_HIP)
  target_sources(primjit_backends PRIVATE backends/gpu_executor.cpp backends/gpu_globals.cpp)
endif()
# AMD's runtime is looked for wherever its compiler is.
if(PRIMJIT_WITH_HIP)
  target_sources(primjit_backends PRIVATE backends/hip/library.cpp)
  target_link_libraries(primjit_backends PUBLIC primjit_compilers)
endif()
# The CPU runs users' kernels on the simulator's fibers.
if(PRIMJIT_WITH_CPU OR PRIMJIT_WITH_SIM)
  target_sources(primjit_backends PRIVATE backends/host_executor.cpp backends/sim/collectives.cpp
    backends/sim/hazard.cpp backends/sim/scheduler.cpp backends/sim/stacks.cpp)
  target_link_libraries(primjit_backends PUBLIC Boost::context)
endif()
if(PRIMJIT_WITH_CPU)
  target_sources(primjit_backends PRIVATE backends/cpu/block_runner.cpp
    backends/cpu/kernel_stack.cpp backends/cpu/late_fibers.cpp backends/cpu/warp_operations.cpp)
  target_link_libraries(primjit_backends PUBLIC TBB::tbb)

  # Kernels call these functions in their inner loops, and each rounding in them is deliberate.
  set(math backends/cpu/math/table.cpp)
  target_sources(primjit_backends PRIVATE ${math})
  target_link_libraries(primjit_backends PUBLIC PkgConfig::sleef)
  set_source_files_properties(${math} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "-O2;-fno-fast-math;-ffp-contract=off;-fno-sanitize=all")
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_property(SOURCE ${math} APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mfma)
  endif()
endif()

# The vendors' executors use the same names for their own things.
set_property(SOURCE backends/hip/executor.cpp embedded_templates.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# The sanitizers cannot follow a switch of stacks that they are not told of.
if(PRIMJIT_SANITIZE)
  set_property(SOURCE backends/sim/collectives.cpp backends/sim/hazard.cpp
    backends/sim/scheduler.cpp backends/cpu/block_runner.cpp backends/cpu/kernel_stack.cpp
    backends/cpu/late_fibers.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=address,thread)
endif()

# The application's side of compiling.
primjit_layer(compilers
  SOURCES compilers/protocol.cpp compilers/toolchain.cpp compilers/vendor_headers.cpp
          compilers/worker_pool.cpp compilers/llvm_build.cpp
  USES primjit_core)
# The standalone packages link another object in its place.
set_property(SOURCE compilers/llvm_build.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# The workers' side.
primjit_layer(vendor_compilers
  SOURCES compilers/elf.cpp compilers/hiprtc/compiler.cpp compilers/nvrtc/compiler.cpp
          compilers/nvrtc/narrowing.cpp compilers/nvrtc/places.cpp compilers/nvrtc/wrapping.cpp
  USES primjit_core)

if(PRIMJIT_WITH_LLVM)
  primjit_add_llvm_module(primjit_llvm llvm "${helper_folder}")
endif()
target_compile_definitions(primjit_compilers PRIVATE
  PRIMJIT_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
set_property(SOURCE compilers/llvm_build.cpp PROPERTY COMPILE_DEFINITIONS
  PRIMJIT_CLANG_LIBRARY="${llvm_clang}" PRIMJIT_LLVM_LIBRARY="${llvm_library}"
  PRIMJIT_LLVM_VERSION="${llvm_version}")

# Our own tools and tests link this, since they also use what the shared library hides.
primjit_sources_in(sources engine tuner api bindings/c)
primjit_layer(api SOURCES ${sources} USES primjit_primitives primjit_backends primjit_compilers)
set_property(SOURCE api/runtime.cpp PROPERTY COMPILE_DEFINITIONS
  PRIMJIT_VERSION="${PROJECT_VERSION}")

add_library(primjit SHARED $<TARGET_OBJECTS:primjit_api>)
add_library(primjit::primjit ALIAS primjit)
set_target_properties(primjit PROPERTIES SOVERSION 0)
# A wheel has no links, and would hold the library twice.
if(NOT SKBUILD)
  set_target_properties(primjit PROPERTIES VERSION ${PROJECT_VERSION})
endif()
target_compile_features(primjit PUBLIC cxx_std_20)
target_include_directories(primjit PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(primjit PRIVATE primjit_primitives primjit_backends primjit_compilers)
# It leaves handlers for fork and exit behind, so it must stay mapped.
target_link_options(primjit PRIVATE LINKER:--no-undefined LINKER:-z,nodelete
  LINKER:-z,now LINKER:-Bsymbolic-functions LINKER:--as-needed)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
target_link_options(primjit PRIVATE "LINKER:--version-script=${exports}")
set_property(TARGET primjit PROPERTY LINK_DEPENDS "${exports}")
if(PRIMJIT_PRIVATE_SQLITE AND NOT PRIMJIT_SANITIZE)
  include("${PROJECT_SOURCE_DIR}/tools/cmake/private_sqlite.cmake")
endif()

if(PRIMJIT_WITH_PYTHON)
  add_subdirectory(bindings/python)
endif()
