# What is installed, and the packages of it. Every file finds the others by a relative path, so an
# installation can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(helpers "${CMAKE_INSTALL_LIBDIR}/primjit")
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/primjit")
set(manual "${CMAKE_INSTALL_DATAROOTDIR}/doc/primjit")
set(generated "${PROJECT_BINARY_DIR}/CMakeFiles/to-install")

# Not the _FULL_ variables: those put a prefix of / into /usr.
function(primjit_path_between result from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  file(RELATIVE_PATH path "${from}" "${to}")
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

install(TARGETS primjit EXPORT primjit-library
  LIBRARY COMPONENT primjit_runtime NAMELINK_COMPONENT primjit_development
  INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")

install(TARGETS primjit-worker DESTINATION "${helpers}" COMPONENT primjit_compilers)
if(PRIMJIT_WITH_LLVM)
  install(TARGETS primjit_llvm DESTINATION "${helpers}" COMPONENT primjit_compilers)
endif()

# The program lies with the worker, and so finds it whatever the library's folder is called.
install(TARGETS primjit-cli EXPORT primjit-command DESTINATION "${helpers}"
  COMPONENT primjit_command)
if(NOT SKBUILD)
  primjit_path_between(bin_to_helpers "${CMAKE_INSTALL_BINDIR}" "${helpers}")
  file(MAKE_DIRECTORY "${generated}")
  file(CREATE_LINK "${bin_to_helpers}/primjit" "${generated}/primjit" SYMBOLIC)
  install(FILES "${generated}/primjit" TYPE BIN COMPONENT primjit_command)
  install(EXPORT primjit-command NAMESPACE primjit:: DESTINATION "${package}"
    COMPONENT primjit_command)
endif()

primjit_path_between(lib_to_include "${CMAKE_INSTALL_LIBDIR}" "${CMAKE_INSTALL_INCLUDEDIR}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/primjit.pc.in" "${generated}/primjit.pc" @ONLY)
write_basic_package_version_file("${generated}/primjit-config-version.cmake"
  COMPATIBILITY SameMajorVersion)
block()
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME primjit_development)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/primjit" TYPE INCLUDE)
  install(FILES "${generated}/primjit.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
  install(EXPORT primjit-library NAMESPACE primjit:: DESTINATION "${package}")
  install(FILES "${CMAKE_CURRENT_LIST_DIR}/primjit-config.cmake"
    "${CMAKE_CURRENT_LIST_DIR}/add_bundle.cmake" "${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake"
    "${CMAKE_CURRENT_LIST_DIR}/write_header_set.cmake" "${generated}/primjit-config-version.cmake"
    DESTINATION "${package}")
  install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION "${manual}")
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION "${manual}")
endblock()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_DIRECTORY "${PROJECT_BINARY_DIR}/packages")
  set(CPACK_PACKAGE_FILE_NAME "primjit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
  set(CPACK_PACKAGE_CONTACT "The primjit developers" CACHE STRING "The maintainer of the .deb")
  set(CPACK_PACKAGE_DESCRIPTION
    "A C and C++ library and a command that compile reductions, scans, sorts and
your own kernels for NVIDIA and AMD GPUs and the CPU, and keep the binaries.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  # The dependencies are read from the binaries. Vendors' libraries are opened only if present.
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # It is opened only for a remote with TLS.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libssl3 | libssl3t64")
  # For llvm-objdump.
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "llvm-22 | llvm-21 | llvm-20 | llvm-19")
  set(CPACK_SOURCE_GENERATOR "")
  include(CPack)
endif()
