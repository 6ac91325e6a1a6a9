# The binaries of the standalone packages, in standalone/ of the build folder. They are the objects
# of the ordinary build, linked a second time: to static libraries, and to an old glibc and libstdc++.
# What those old ones lack is an undefined symbol here. docs/packaging.md gives the reasons.
set(standalone "${PROJECT_BINARY_DIR}/standalone")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${standalone}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${standalone}")
set(CMAKE_SKIP_BUILD_RPATH ON)
set(CMAKE_UNITY_BUILD OFF)
set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
add_custom_target(standalone)

# Sets RESULT to the static libraries of the names that follow it.
function(primjit_find_archives result)
  set(archives "")
  foreach(name IN LISTS ARGN)
    find_library(archive_${name} lib${name}.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} NO_CACHE
      REQUIRED)
    list(APPEND archives "${archive_${name}}")
  endforeach()
  set(${result} ${archives} PARENT_SCOPE)
endfunction()

add_library(primjit_standalone_support STATIC link/fmt.cpp link/glibc.cpp link/carried_library.cpp)
target_link_libraries(primjit_standalone_support PRIVATE primjit_options)
add_library(primjit_standalone_llvm_build OBJECT link/llvm_build.cpp)
target_link_libraries(primjit_standalone_llvm_build PRIVATE primjit_options)

# The host's libstdc++ comes ahead of the static one, which so adds only what is newer. That leaves
# the process one allocator and one runtime for exceptions.
set(sysroot "${PRIMJIT_SYSROOT}/x86_64-conda-linux-gnu/sysroot")
primjit_find_archives(newer_runtimes stdc++ gcc)
set(runtimes "${PRIMJIT_SYSROOT}/lib/libstdc++.so.6" "${PRIMJIT_SYSROOT}/lib/libgcc_s.so.1"
  ${newer_runtimes})
foreach(name libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 libc.so.6 ld-linux-x86-64.so.2)
  list(APPEND runtimes "${sysroot}/lib64/${name}")
endforeach()
list(APPEND runtimes "${sysroot}/usr/lib64/libc_nonshared.a"
  "${sysroot}/usr/lib64/libpthread_nonshared.a")

# primjit_standalone(NAME KIND FILE [OBJECTS target...] [ARCHIVES target-or-file...] [EXPORTS map]
#                    [OPTIONS flag...])
# Links FILE as the target standalone_NAME. A target among ARCHIVES comes without the libraries that
# it uses, which are shared ones.
function(primjit_standalone name kind file)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "EXPORTS" "OBJECTS;ARCHIVES;OPTIONS")
  set(target standalone_${name})
  list(TRANSFORM arg_OBJECTS REPLACE ".+" "$<TARGET_OBJECTS:\\0>")
  if(kind STREQUAL "EXECUTABLE")
    add_executable(${target} ${arg_OBJECTS})
  else()
    add_library(${target} MODULE ${arg_OBJECTS})
    target_link_options(${target} PRIVATE "LINKER:--version-script=${arg_EXPORTS}")
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${arg_EXPORTS}")
  endif()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME "${file}" PREFIX "" SUFFIX ""
    LINKER_LANGUAGE CXX)
  foreach(archive IN LISTS arg_ARCHIVES ITEMS primjit_standalone_support ${runtimes})
    if(TARGET "${archive}")
      add_dependencies(${target} ${archive})
      set(archive "$<TARGET_FILE:${archive}>")
    endif()
    target_link_libraries(${target} PRIVATE "${archive}")
  endforeach()
  # LLD takes the archives in any order.
  target_link_options(${target} PRIVATE -fuse-ld=lld "-B${llvm_root}/bin" "-B${sysroot}/usr/lib64"
    -nodefaultlibs -s LINKER:--as-needed,--gc-sections,-z,now,-z,noexecstack ${arg_OPTIONS})
  add_dependencies(standalone ${target})
endfunction()

# primjit_carry(NAME LIBRARY [UNLESS_LOADED]): for a library that has no static form. It is copied
# to libprimjit-NAME.so, and the archive primjit_carried_NAME forwards the back ends' calls to it.
find_program(PRIMJIT_PATCHELF patchelf REQUIRED)
function(primjit_carry name library)
  cmake_parse_arguments(PARSE_ARGV 2 arg UNLESS_LOADED "" "")
  set(file libprimjit-${name}.so)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/link/write_forwarders.cmake")
  add_custom_command(OUTPUT ${name}.cpp "${standalone}/${file}"
    COMMAND "${CMAKE_STRIP}" -o "${standalone}/${file}" "${library}"
    COMMAND "${PRIMJIT_PATCHELF}" --set-soname ${file} "${standalone}/${file}"
    COMMAND "${PRIMJIT_PATCHELF}" --remove-rpath "${standalone}/${file}"
    COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DLIBRARY=${standalone}/${file}"
            "-DCALLER=$<TARGET_FILE:primjit_backends>" -DUNLESS_LOADED=${arg_UNLESS_LOADED}
            -DOUTPUT=${name}.cpp -P "${script}"
    DEPENDS "${library}" primjit_backends "${script}"
    VERBATIM)
  add_library(primjit_carried_${name} STATIC ${name}.cpp)
  target_link_libraries(primjit_carried_${name} PRIVATE primjit_options)
  set_target_properties(primjit_carried_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

file(MAKE_DIRECTORY "${standalone}")
primjit_carry(tbb "${PRIMJIT_CARRIED_TBB}" UNLESS_LOADED)
primjit_carry(sleef "${sleef_LINK_LIBRARIES}")

primjit_find_archives(libraries boost_context hiredis sodium sqlite3 zstd)
set(runtime
  OBJECTS primjit_standalone_llvm_build
  ARCHIVES primjit_api primjit_primitives primjit_backends primjit_compilers primjit_core
           primjit_cache primjit_support primjit_carried_sleef primjit_carried_tbb ${libraries})

primjit_standalone(library MODULE libprimjit.so.${PROJECT_VERSION} OBJECTS primjit_api ${runtime}
  EXPORTS "${PROJECT_SOURCE_DIR}/runtime/exports.map"
  OPTIONS LINKER:-soname,libprimjit.so.0,--no-undefined,-z,nodelete,-Bsymbolic-functions)
primjit_standalone(command EXECUTABLE primjit OBJECTS primjit-cli ${runtime}
  ARCHIVES primjit_checker primjit_formats primjit_conformance primjit_vendor_compilers)
primjit_standalone(worker EXECUTABLE primjit-worker OBJECTS primjit-worker ${runtime}
  ARCHIVES primjit_vendor_compilers)

# Python's own functions stay undefined in these. The library's link has checked the runtime's.
set(python_exports "${PROJECT_SOURCE_DIR}/runtime/bindings/python/exports.map")
primjit_standalone(python_abi3 MODULE _core.abi3.so OBJECTS primjit_python_abi3 ${runtime}
  ARCHIVES primjit_nanobind_abi3 EXPORTS "${python_exports}")
# nanobind has no stable ABI before Python 3.12.
if(NB_SUFFIX MATCHES "^\\.cpython-311-")
  primjit_standalone(python MODULE _core${NB_SUFFIX} OBJECTS primjit_python ${runtime}
    ARCHIVES nanobind-static EXPORTS "${python_exports}")
endif()

file(GLOB llvm_archives "${llvm_folder}/libLLVM*.a" "${llvm_folder}/libclang*.a")
primjit_find_archives(libraries z zstd)
add_library(primjit_standalone_llvm_left_out OBJECT link/llvm_left_out.cpp)
target_include_directories(primjit_standalone_llvm_left_out SYSTEM PRIVATE "${llvm_root}/include")
target_link_libraries(primjit_standalone_llvm_left_out PRIVATE primjit_options)
primjit_standalone(llvm MODULE llvm.so OBJECTS primjit_llvm primjit_standalone_llvm_left_out
  ARCHIVES primjit_support "${llvm_folder}/liblldELF.a" "${llvm_folder}/liblldCommon.a"
           ${llvm_archives} ${libraries}
  EXPORTS "${CMAKE_CURRENT_SOURCE_DIR}/link/llvm.map" OPTIONS LINKER:--no-undefined)

# One file with both halves of OpenSSL, for hosts that have no version 3. Its SONAME is not theirs.
primjit_find_archives(openssl ssl crypto)
primjit_standalone(openssl MODULE libssl.so.3 OBJECTS primjit_standalone_llvm_build
  EXPORTS "${CMAKE_CURRENT_SOURCE_DIR}/link/openssl.map"
  OPTIONS LINKER:-soname,libprimjit-ssl.so,--no-undefined,-z,nodelete,-Bsymbolic)
target_link_libraries(standalone_openssl PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${openssl}>")
