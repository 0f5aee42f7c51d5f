# How every seedbed target is compiled and linked.

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
if(SEEDBED_STATIC)
  add_link_options(-static)
endif()
if(SEEDBED_SANITIZE)
  add_compile_options(-fsanitize=${SEEDBED_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SEEDBED_SANITIZE})
endif()
if(SEEDBED_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link
                      -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/tools/fuzz_ignorelist.txt)
endif()

set(SEEDBED_WARNINGS -Wall -Wextra -Wno-missing-field-initializers -Wno-restrict)
if(SEEDBED_WERROR)
  # When it optimises, g++ 12 sees uninitialised reads in the moves of std::variant.
  list(APPEND SEEDBED_WARNINGS -Werror -Wno-maybe-uninitialized)
endif()

# seedbed_library(NAME FOLDERS dir... DEPS target...): a library of those folders' .cc files.
# A part can call only what it names in DEPS.
function(seedbed_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;DEPS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_compile_options(${name} PRIVATE ${SEEDBED_WARNINGS})
  target_link_libraries(${name} PUBLIC ${ARG_DEPS})
endfunction()

# seedbed_embed(TARGET SYMBOL FILE): defines `absl::string_view seedbed::SYMBOL()`, which returns
# the file's bytes. Declare it where it is used.
function(seedbed_embed target symbol file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.cc)
  add_custom_command(
    OUTPUT ${source}
    COMMAND ${CMAKE_COMMAND} -DSYMBOL=${symbol} -DINPUT=${file} -DOUTPUT=${source}
            -P ${PROJECT_SOURCE_DIR}/tools/cmake/embed.cmake
    DEPENDS ${file} ${PROJECT_SOURCE_DIR}/tools/cmake/embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${source})
endfunction()
