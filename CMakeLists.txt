cmake_minimum_required(VERSION 3.25)
project(primjit VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Parallel primitives, compiled on demand for any GPU or CPU and cached")

option(PRIMJIT_BUILD_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PRIMJIT_WITH_CUDA "Run on NVIDIA GPUs" ON)
option(PRIMJIT_WITH_HIP "Run on AMD GPUs" ON)
option(PRIMJIT_WITH_CPU "Run on the CPU; needs oneTBB, SLEEF and Boost.Context" ON)
option(PRIMJIT_WITH_SIM "Run on the simulators, and have primjit check; needs Boost.Context" ON)
include(CMakeDependentOption)
cmake_dependent_option(PRIMJIT_WITH_LLVM "Build the compiler for the cpu and simulator targets" ON
  "PRIMJIT_WITH_CPU OR PRIMJIT_WITH_SIM" OFF)
option(PRIMJIT_WITH_PYTHON "Build the Python package; needs nanobind and DLPack" OFF)
option(PRIMJIT_PRIVATE_SQLITE "Give the library a SQLite of its own, if there is a static one" ON)
set(PRIMJIT_SANITIZE "" CACHE STRING "For -fsanitize, such as thread or address,undefined")
option(PRIMJIT_WERROR "Treat warnings as errors" OFF)

foreach(part CUDA HIP CPU SIM)
  if(PRIMJIT_BUILD_TESTS AND NOT PRIMJIT_WITH_${part})
    message(STATUS "The tests need every back end, so PRIMJIT_WITH_${part}=OFF leaves them out")
    set(PRIMJIT_BUILD_TESTS OFF)
  endif()
endforeach()

get_property(many_configurations GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT many_configurations)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# With CMAKE_UNITY_BUILD, which tools/dev sets: most of a file's time goes on headers that all share.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# The library finds its worker and its LLVM module in the folder `primjit` beside it, so an
# enclosing project's wishes for names and places do not apply here.
set(output "${PROJECT_BINARY_DIR}")
if(many_configurations)
  string(APPEND output "/$<CONFIG>")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${output}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${output}/lib")
set(helper_folder "${output}/lib/primjit")
foreach(configuration IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER "${configuration}" configuration)
  unset(CMAKE_RUNTIME_OUTPUT_DIRECTORY_${configuration})
  unset(CMAKE_LIBRARY_OUTPUT_DIRECTORY_${configuration})
  set(CMAKE_${configuration}_POSTFIX "")
endforeach()
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# LLVM, and any dependency from another prefix, lies where the loader does not look.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

find_package(PkgConfig REQUIRED)
if(PRIMJIT_WITH_CPU OR PRIMJIT_WITH_SIM)
  find_package(Boost 1.74 REQUIRED COMPONENTS context)
endif()
if(PRIMJIT_WITH_CPU)
  find_package(TBB REQUIRED)
  pkg_check_modules(sleef REQUIRED IMPORTED_TARGET sleef>=3.5)
endif()
find_package(CLI11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
include(tools/cmake/llvm.cmake)

# Only the GPU benchmark and the real-driver tests use nvcc, and only where there is one.
if(PRIMJIT_BUILD_TESTS AND NOT PRIMJIT_SANITIZE)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # CUB picks its tuning by the architecture that it is compiled for.
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "For the GPU benchmark")
    # primjit-emulate can stand in only for the shared runtime.
    set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
    enable_language(CUDA)
    # CMake 3.25.1 does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
  endif()
endif()

# What all of our own code is built with.
add_library(primjit_options INTERFACE)
# The host includes a template as the kernels do, by <primjit/FOLDER/NAME.cuh>.
set(template_root "${PROJECT_BINARY_DIR}/templates")
file(MAKE_DIRECTORY "${template_root}")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/templates" "${template_root}/primjit" SYMBOLIC)
target_include_directories(primjit_options INTERFACE
  "${PROJECT_SOURCE_DIR}" include "${template_root}")
target_compile_options(primjit_options INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wsign-conversion>"
  "$<$<AND:$<COMPILE_LANGUAGE:C,CXX>,$<BOOL:${PRIMJIT_WERROR}>>:-Werror>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${PRIMJIT_WERROR}>>:--Werror=all-warnings>")
# GCC 12 sees overlapping copies in string concatenation that are not there (its bug 105651).
target_compile_options(primjit_options INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict>")
# The loader may not know the folder of the toolkit's shared runtime.
if(PRIMJIT_BUILD_TESTS AND CMAKE_CUDA_COMPILER_LOADED)
  find_library(PRIMJIT_CUDART cudart HINTS ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
  cmake_path(GET PRIMJIT_CUDART PARENT_PATH cudart_folder)
  target_link_options(primjit_options INTERFACE
    "$<$<LINK_LANGUAGE:CUDA>:-Wl,--enable-new-dtags,-rpath,${cudart_folder}>")
endif()

if(PRIMJIT_SANITIZE)
  add_compile_options(-fsanitize=${PRIMJIT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PRIMJIT_SANITIZE})
endif()

# primjit_layer(NAME SOURCES file... USES target...): one layer, as the static library primjit_NAME.
function(primjit_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(primjit_${name} STATIC ${arg_SOURCES})
  target_link_libraries(primjit_${name} PUBLIC primjit_options ${arg_USES})
endfunction()

add_subdirectory(support)
add_subdirectory(cache)
add_subdirectory(runtime)
add_subdirectory(tools)
include(tools/cmake/add_bundle.cmake)
include(tools/cmake/embed_headers.cmake)
include(tools/cmake/install.cmake)
if(PRIMJIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
