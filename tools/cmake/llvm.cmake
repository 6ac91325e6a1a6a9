# Chooses the LLVM that compiles for the CPU and the simulators, and builds our module against it.
set(PRIMJIT_LLVM "" CACHE STRING
  "An LLVM version from 19 to 22, or the folder of an installation; by default the newest")

# primjit_find_llvm(RESULT WANTED): WANTED is like PRIMJIT_LLVM. If an installation fits and has
# Clang and LLD too, this sets RESULT_version, RESULT_root, RESULT_folder (of the libraries), and
# the real paths RESULT_clang and RESULT_library. Otherwise RESULT_version is empty.
function(primjit_find_llvm result wanted)
  set(versions 22 21 20 19)
  set(${result}_version "" PARENT_SCOPE)
  foreach(version IN LISTS versions)
    if(wanted STREQUAL "" OR wanted STREQUAL version)
      string(REPLACE ":" ";" prefixes "$ENV{CMAKE_PREFIX_PATH}")
      # Debian's, Fedora's, Arch's and Gentoo's places for a version, then those without one.
      set(roots ${CMAKE_PREFIX_PATH} ${prefixes} /usr/lib/llvm-${version} /usr/lib64/llvm${version}
        /usr/lib/llvm${version} /usr/lib/llvm/${version} ${CMAKE_SYSTEM_PREFIX_PATH})
    else()
      set(roots "${wanted}")
    endif()
    foreach(root IN LISTS roots)
      foreach(folder "${root}/lib" "${root}/lib64")
        set(clang "${folder}/libclang-cpp.so.${version}.1")
        set(library "${folder}/libLLVM.so.${version}.1")
        set(header "${root}/include/llvm/Config/llvm-config.h")
        if(EXISTS "${clang}" AND EXISTS "${library}" AND EXISTS "${folder}/liblldELF.a" AND
           EXISTS "${header}" AND EXISTS "${root}/include/clang/CodeGen/CodeGenAction.h")
          # The libraries of other versions may share a folder with those that the headers are for.
          file(STRINGS "${header}" same REGEX "LLVM_VERSION_MAJOR ${version}$")
          if(same)
            file(REAL_PATH "${clang}" clang)
            file(REAL_PATH "${library}" library)
            foreach(part version root folder clang library)
              set(${result}_${part} "${${part}}" PARENT_SCOPE)
            endforeach()
            return()
          endif()
        endif()
      endforeach()
    endforeach()
  endforeach()
endfunction()

# primjit_add_llvm_module(NAME FOUND FOLDER): builds FOLDER/llvm.so against the result FOUND.
function(primjit_add_llvm_module name found folder)
  find_package(ZLIB REQUIRED)
  set(sources compiler.cpp define_values.cpp drop_ranges.cpp guard_stores.cpp polls.cpp simulate.cpp
    fuse_products.cpp split_pairs.cpp vector_math.cpp)
  foreach(file cut_kernel decision flow frame hooks keep_rolled obstacles prepare region_function
      regions strides thread_loop uniformity)
    list(APPEND sources loops/${file}.cpp)
  endforeach()
  list(TRANSFORM sources PREPEND "${PROJECT_SOURCE_DIR}/runtime/compilers/llvm/")
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES
    PREFIX "" OUTPUT_NAME llvm LIBRARY_OUTPUT_DIRECTORY "${folder}"
    # LLVM's headers take long, and so are read once.
    UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} SYSTEM PRIVATE "${${found}_root}/include")
  target_link_libraries(${name} PRIVATE primjit_support
    "${${found}_folder}/liblldELF.a" "${${found}_folder}/liblldCommon.a"
    "${${found}_clang}" "${${found}_library}" ZLIB::ZLIB PkgConfig::zstd)
endfunction()

foreach(part version clang library)
  set(llvm_${part} "")
endforeach()
if(PRIMJIT_WITH_LLVM)
  primjit_find_llvm(llvm "${PRIMJIT_LLVM}")
  if(NOT llvm_version)
    message(FATAL_ERROR
      "Found no LLVM from 19 to 22 that has Clang's and LLD's libraries and headers, and fits "
      "PRIMJIT_LLVM='${PRIMJIT_LLVM}'. On Debian, install llvm-22-dev, libclang-22-dev, "
      "libclang-cpp22-dev and liblld-22-dev. Or set PRIMJIT_LLVM to an installation's folder, or "
      "do without it by -DPRIMJIT_WITH_LLVM=OFF.")
  endif()
  message(STATUS "Using LLVM ${llvm_version} in ${llvm_root}")
  # For the tests that link LLVM themselves.
  set(LLVM_DIR "${llvm_folder}/cmake/llvm")
endif()
