# Most of the compiler's time goes into the libraries' templates, and it repeats that work for every file.
# The two functions here make it do the work less often.
#
# THE FILES OF ONE FOLDER ARE COMPILED AS ONE (a unity build). So a name in an anonymous namespace must be unique
# within its folder. `scripts/lint.sh FILE` parses a file alone, with no precompiled header, and so finds a missing
# #include.
option(GPUDIAG_UNITY "Compile the files of each folder as one" ON)

function(compile_each_folder_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GPUDIAG_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(REPLACE "/" "_" group "${folder}")
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A target that only precompiles the further arguments. Others take the result with
# `target_precompile_headers(OTHER REUSE_FROM name)`, and must be compiled with the same flags.
function(add_precompiled_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
  target_precompile_headers(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
endfunction()

# None of the project's own, so that no edit makes them stale.
set(GPUDIAG_COMMON_HEADERS <algorithm> <chrono> <filesystem> <fstream> <functional> <map> <optional> <ranges> <set>
    <string> <vector> <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)

# RE2 asks for this flag, and a precompiled header does not serve both with it and without.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-pthread>)
