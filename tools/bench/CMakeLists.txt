set(PRIMJIT_CUB "" CACHE PATH "The folder include/cccl of the CUB that the benchmark compares with")

add_library(primjit_peer_options INTERFACE)
target_link_libraries(primjit_peer_options INTERFACE primjit_options TBB::tbb)
target_compile_options(primjit_peer_options INTERFACE -O3
  "$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v3>")

# A library of its own, or the linker would merge its templates with the other peers'.
add_library(primjit-bench-vectorised SHARED std/vectorised.cpp)
target_link_libraries(primjit-bench-vectorised PRIVATE primjit_peer_options)
target_compile_options(primjit-bench-vectorised PRIVATE -fopenmp-simd)
target_link_options(primjit-bench-vectorised PRIVATE LINKER:-Bsymbolic)

add_executable(primjit-bench-std
  std/counting.cpp
  std/folds.cpp
  std/main.cpp
  std/merges.cpp
  std/moves.cpp
  std/segmented_fold.cpp
  std/select.cpp
  std/segmented_sort.cpp std/sort.cpp)
target_link_libraries(primjit-bench-std PRIVATE primjit_peer_options primjit::primjit fmt::fmt
  primjit-bench-vectorised)

primjit_layer(sass SOURCES sass.cpp USES primjit_formats)

add_executable(primjit-bench cache.cpp checking.cpp compiles.cpp machine_code.cpp main.cpp measure.cpp prewarm.cpp
  rivals/counting.cpp
  rivals/folds.cpp
  rivals/moves.cpp
  rivals/segmented_fold.cpp
  rivals/select.cpp
  rivals/sort.cpp
  throughput.cpp)
target_link_libraries(primjit-bench PRIVATE primjit_checker primjit_sass primjit_vendor_compilers
  CLI11::CLI11 TBB::tbb)
if(PRIMJIT_WITH_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  set(python "${Python_EXECUTABLE}")
endif()
target_compile_definitions(primjit-bench PRIVATE PRIMJIT_PYTHON="${python}"
  PRIMJIT_CUB="${PRIMJIT_CUB}"
  PRIMJIT_TOOLS="${PROJECT_SOURCE_DIR}/tools")
set_target_properties(primjit-bench PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

add_executable(primjit-bench-probe probe.cpp)
target_link_libraries(primjit-bench-probe PRIVATE primjit_options primjit::primjit SQLite::SQLite3)
# Like the library, so that neither side binds symbols while it is timed.
target_link_options(primjit-bench-probe PRIVATE LINKER:-z,now)
add_dependencies(primjit-bench primjit-bench-probe primjit-cli)

if(CMAKE_CUDA_COMPILER AND PRIMJIT_CUB)
  add_library(primjit-bench-cub OBJECT gpu/peer/folds.cu gpu/peer/moves.cu gpu/peer/segments.cu
    gpu/peer/select.cu gpu/peer/sort.cu)
  target_link_libraries(primjit-bench-cub PRIVATE primjit_options)
  # This comes before the toolkit's own CUB.
  target_include_directories(primjit-bench-cub PRIVATE "${PRIMJIT_CUB}")
  # Its marks for profilers would count against it.
  target_compile_definitions(primjit-bench-cub PRIVATE CCCL_DISABLE_NVTX)

  add_executable(primjit-bench-gpu gpu/compare.cu gpu/counts.cpp gpu/folds.cpp gpu/main.cpp
    gpu/moves.cpp gpu/script.cpp gpu/segments.cpp gpu/select.cpp gpu/sort.cpp)
  target_link_libraries(primjit-bench-gpu PRIVATE primjit-bench-cub primjit_api primjit_sass)
  target_include_directories(primjit-bench-gpu SYSTEM PRIVATE
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  set_target_properties(primjit-bench-gpu PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  add_dependencies(primjit-bench-gpu primjit-worker)
  # See gpu/h100.hpp.
  foreach(question GetLastError GetDevice GetDeviceCount FuncGetAttributes FuncSetAttribute
                   DeviceGetAttribute OccupancyMaxActiveBlocksPerMultiprocessorWithFlags
                   PeekAtLastError StreamSynchronize MemsetAsync MemcpyAsync LaunchKernelExC)
    target_link_options(primjit-bench-gpu PRIVATE LINKER:--wrap=cuda${question})
  endforeach()
  target_link_options(primjit-bench-gpu PRIVATE LINKER:--wrap=__cudaPushCallConfiguration)
endif()
