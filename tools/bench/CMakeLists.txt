# Each build of the peers is a library of its own, or the linker would merge their templates.
foreach(simd false true)
  add_library(primjit-bench-peers-${simd} SHARED cpu_peers.cpp)
  target_link_libraries(primjit-bench-peers-${simd} PRIVATE primjit_options TBB::tbb)
  target_compile_definitions(primjit-bench-peers-${simd} PRIVATE PRIMJIT_OPENMP_SIMD=${simd})
  target_compile_options(primjit-bench-peers-${simd} PRIVATE -O3 "$<$<BOOL:${simd}>:-fopenmp-simd>"
    "$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v3>")
  target_link_options(primjit-bench-peers-${simd} PRIVATE LINKER:-Bsymbolic)
endforeach()

add_executable(primjit-bench cache.cpp checking.cpp compiles.cpp cpu.cpp gpu.cpp main.cpp measure.cpp
  prewarm.cpp)
target_link_libraries(primjit-bench PRIVATE primjit_checker primjit_vendor_compilers CLI11::CLI11
  primjit-bench-peers-false primjit-bench-peers-true)

add_executable(primjit-bench-probe probe.cpp)
target_link_libraries(primjit-bench-probe PRIVATE primjit_options primjit::primjit SQLite::SQLite3)
# Like the library, so that neither side binds symbols while it is timed.
target_link_options(primjit-bench-probe PRIVATE LINKER:-z,now)
add_dependencies(primjit-bench primjit-bench-probe primjit-cli)

if(CMAKE_CUDA_COMPILER)
  add_executable(primjit-bench-gpu gpu_peers.cu)
  target_link_libraries(primjit-bench-gpu PRIVATE primjit_options primjit::primjit)
endif()
