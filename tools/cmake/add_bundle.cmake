# primjit_add_bundle(NAME MANIFESTS file... TARGETS target... [OUTPUT file] [DEPENDS file...])
#
# Adds the build target NAME, which compiles every request of the manifests for every target into
# the bundle OUTPUT, by default NAME.pjb. Inputs are relative to the current source folder, and
# OUTPUT to the current binary folder. DEPENDS lists the sources and headers that requests name.
# The target's property PRIMJIT_BUNDLE is the bundle's full path.
function(primjit_add_bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT" "MANIFESTS;TARGETS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(JOIN arg_UNPARSED_ARGUMENTS " " unknown)
    message(FATAL_ERROR "primjit_add_bundle(${name}): unknown arguments: ${unknown}")
  endif()
  foreach(keyword MANIFESTS TARGETS)
    if("${arg_${keyword}}" STREQUAL "")
      message(FATAL_ERROR "primjit_add_bundle(${name}) needs ${keyword}")
    endif()
  endforeach()
  if(NOT TARGET primjit::command)
    message(FATAL_ERROR "primjit_add_bundle(${name}) needs the component primjit_command")
  endif()

  if(NOT DEFINED arg_OUTPUT)
    set(arg_OUTPUT "${name}.pjb")
  endif()
  get_filename_component(bundle "${arg_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  get_filename_component(folder "${bundle}" DIRECTORY)
  set(manifests "")
  foreach(manifest IN LISTS arg_MANIFESTS)
    get_filename_component(manifest "${manifest}" ABSOLUTE)
    list(APPEND manifests "${manifest}")
  endforeach()
  list(JOIN arg_TARGETS "," targets)

  # The store keeps a rebuild to the requests that changed, and the build out of the user's home.
  # No remote is used, since one that is down or read-only would fail the build.
  # A failure leaves some of the requests in the file, so that gets its name only after success.
  add_custom_command(
    OUTPUT "${bundle}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${folder}"
    COMMAND "${CMAKE_COMMAND}" -E env --unset=PRIMJIT_REMOTE
            "PRIMJIT_CACHE_DIR=${CMAKE_BINARY_DIR}/CMakeFiles/primjit-cache"
            "$<TARGET_FILE:primjit::command>" prewarm ${manifests} --target "${targets}"
            --bundle "${bundle}.part"
    COMMAND "${CMAKE_COMMAND}" -E rename "${bundle}.part" "${bundle}"
    DEPENDS primjit::command ${manifests} ${arg_DEPENDS}
    COMMENT "Prewarming ${arg_OUTPUT} for ${targets}"
    VERBATIM)
  add_custom_target(${name} ALL DEPENDS "${bundle}")
  set_target_properties(${name} PROPERTIES PRIMJIT_BUNDLE "${bundle}")
endfunction()
