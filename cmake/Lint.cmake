# The target `tidy` runs clang-tidy on each source file that has changed, or whose headers have. It needs the
# `lint` preset, whose compile_commands.json has every file on its own.
set(clang_tidy "${PROJECT_SOURCE_DIR}/.deps/clang/bin/clang-tidy")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     benchmarks/*.cpp cases/*.cpp cmd/*.cpp examples/*.cpp probes/*.cpp src/*.cpp tests/*.cpp)

set(stamps "")
foreach(source IN LISTS sources)
  set(stamp "${PROJECT_BINARY_DIR}/tidy/${source}.passed")
  cmake_path(GET stamp PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  # clang-tidy drops the usual -MD, but not what -Wp hands to the preprocessor.
  string(REPLACE " " "\\ " escaped_stamp "${stamp}")
  add_custom_command(OUTPUT "${stamp}"
    COMMAND "${clang_tidy}" -p . --quiet "--extra-arg=-Wp,-dependency-file,${stamp}.d,-MT,${escaped_stamp}"
            "${PROJECT_SOURCE_DIR}/${source}"
    COMMAND touch "${stamp}"
    DEPENDS "${source}" .clang-tidy cmake/CompilerSettings.cmake "${clang_tidy}"
    DEPFILE "${stamp}.d"
    COMMENT "clang-tidy ${source}"
    VERBATIM)
  list(APPEND stamps "${stamp}")
endforeach()
add_custom_target(tidy DEPENDS ${stamps})
