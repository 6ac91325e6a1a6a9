# cmake -DNM=<nm> -DLIBRARY=<file> -DCALLER=<archive> -DUNLESS_LOADED=<bool> -DOUTPUT=<file>
#       -P write_forwarders.cmake
# Writes a source file that defines each function of LIBRARY that CALLER uses, as a jump to an address
# that carried_library.cpp finds.
cmake_minimum_required(VERSION 3.25)

function(symbols result)
  execute_process(COMMAND "${NM}" --format=just-symbols --without-symbol-versions ${ARGN}
    OUTPUT_VARIABLE names OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\n" ";" names "${names}")
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

symbols(defined --dynamic --defined-only "${LIBRARY}")
symbols(used --undefined-only "${CALLER}")
list(REMOVE_DUPLICATES used)
# A C++ library also exports what it has instantiated of the standard library.
list(FILTER used EXCLUDE REGEX "^_Z[A-Z]*(St|S[absiod]|9__gnu_cxx)")

set(count 0)
set(names "")
set(jumps "")
foreach(name IN LISTS used)
  if(name IN_LIST defined)
    string(APPEND names "    \"${name}\",\n")
    string(APPEND jumps ".globl ${name}\n.hidden ${name}\n.type ${name}, @function\n"
      "${name}: jmp *addresses + 8 * ${count}(%rip)\n")
    math(EXPR count "${count} + 1")
  endif()
endforeach()

cmake_path(GET LIBRARY FILENAME file)
string(TOLOWER "${UNLESS_LOADED}" unless_loaded)
file(WRITE "${OUTPUT}" "#include \"tools/package/link/carried_library.hpp\"

static void* addresses[${count}] asm(\"addresses\");
static const char* const names[] = {
${names}};

asm(R\"(.pushsection .text
${jumps}.popsection)\");

// It runs ahead of the constructors that may call one of the functions.
[[gnu::constructor(101)]] static void bind() {
  primjit::detail::bind({\"${file}\", ${unless_loaded}, names, addresses});
}
")
