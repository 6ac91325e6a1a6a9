find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# Debian 12's DLPack is too old, and pip can get the header only inside the wheel apache-tvm-ffi.
execute_process(COMMAND "${Python_EXECUTABLE}" -c
  "from importlib.util import find_spec; print(*find_spec('tvm_ffi').submodule_search_locations)"
  OUTPUT_VARIABLE tvm_ffi OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_path(dlpack_headers dlpack/dlpack.h HINTS "${tvm_ffi}/3rdparty/dlpack/include" NO_CACHE REQUIRED)
add_library(primjit_dlpack INTERFACE)
target_include_directories(primjit_dlpack SYSTEM INTERFACE "${dlpack_headers}")

set(PRIMJIT_PYTHON312 "" CACHE PATH "The prefix of a Python 3.12 with headers")
# Assertions would name these folders of the build machine.
foreach(folder IN LISTS PROJECT_SOURCE_DIR Python_INCLUDE_DIRS PRIMJIT_PYTHON312 NB_DIR)
  add_compile_options("-fmacro-prefix-map=${folder}=.")
endforeach()

# It links the layers, since it reads each primitive's lists of fields and arguments.
nanobind_add_module(primjit_python NB_DOMAIN primjit NB_SUPPRESS_WARNINGS NOMINSIZE
  array.cpp binding.cpp devices.cpp framework.cpp function_call.cpp invocation.cpp items.cpp
  keywords.cpp kinds.cpp layouts.cpp module.cpp observer.cpp repeats.cpp request.cpp
  result_memory.cpp results.cpp tracing.cpp translations.cpp variant.cpp xla_handler.cpp)
set_target_properties(primjit_python PROPERTIES OUTPUT_NAME _core
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# Otherwise nanobind checks for the GIL at each change of a reference count.
target_compile_definitions(primjit_python PRIVATE NDEBUG)
target_compile_definitions(nanobind-static PRIVATE NDEBUG)
target_link_libraries(primjit_python PRIVATE primjit_api primjit_dlpack)
target_link_options(primjit_python PRIVATE LINKER:--as-needed
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
if(PRIMJIT_PRIVATE_SQLITE AND PRIMJIT_SQLITE_ARCHIVE_LINKS)
  target_link_options(primjit_python PRIVATE "${whole_archive}")
endif()
add_dependencies(primjit_python primjit-cli)
# It is not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

if(SKBUILD)
  install(TARGETS primjit_python DESTINATION "${CMAKE_INSTALL_LIBDIR}" COMPONENT primjit_python)
  return()
endif()

# The same extension on the stable ABI, for the wheel and the GPU kit. It serves Python 3.12 and
# later. CMake finds only one Python, so nanobind is compiled here by hand.
if(PRIMJIT_PYTHON312)
  add_library(primjit_nanobind_abi3 STATIC "${NB_DIR}/src/nb_combined.cpp")
  target_include_directories(primjit_nanobind_abi3 SYSTEM PUBLIC
    "${PRIMJIT_PYTHON312}/include/python3.12" "${NB_DIR}/include" "${NB_DIR}/ext/robin_map/include")
  target_compile_definitions(primjit_nanobind_abi3 PUBLIC Py_LIMITED_API=0x030C0000
    PRIVATE NDEBUG NB_COMPACT_ASSERTIONS)
  target_compile_options(primjit_nanobind_abi3 PRIVATE -fno-strict-aliasing)

  get_target_property(sources primjit_python SOURCES)
  add_library(primjit_python_abi3 MODULE ${sources})
  target_compile_definitions(primjit_python_abi3 PRIVATE NB_DOMAIN=primjit)
  target_link_libraries(primjit_python_abi3 PRIVATE primjit_api primjit_dlpack primjit_nanobind_abi3)
  target_link_options(primjit_python_abi3 PRIVATE "$<TARGET_PROPERTY:primjit_python,LINK_OPTIONS>")
  set_target_properties(primjit_python_abi3 PROPERTIES PREFIX "" OUTPUT_NAME _core SUFFIX .abi3.so
    LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/abi3")
  # The linter sees these sources as those of primjit_python.
  set_target_properties(primjit_nanobind_abi3 primjit_python_abi3 PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF)
endif()

# With `python` in the build folder on PYTHONPATH, the package is used in place.
set(package "${PROJECT_BINARY_DIR}/python/primjit")
set(sources "${CMAKE_CURRENT_SOURCE_DIR}/primjit")
file(GLOB_RECURSE modules RELATIVE "${sources}" CONFIGURE_DEPENDS
  primjit/*.py primjit/*.pyi primjit/*.typed)
file(REMOVE_RECURSE "${package}")
foreach(module IN LISTS modules)
  get_filename_component(folder "${package}/${module}" DIRECTORY)
  file(MAKE_DIRECTORY "${folder}")
  file(CREATE_LINK "${sources}/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/_core${NB_SUFFIX}"
  "${package}/_core${NB_SUFFIX}" SYMBOLIC)
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "${package}/primjit" SYMBOLIC)
