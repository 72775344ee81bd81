# The programs NAME-fuzz need clang and an instrumented src/, which the `fuzz` preset gives. Other builds know
# the sources only so that they can be linted.
add_library(fuzzing OBJECT EXCLUDE_FROM_ALL fuzzing.cpp)
target_link_libraries(fuzzing PUBLIC gpudiag_core)
target_precompile_headers(fuzzing REUSE_FROM common_headers)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
  get_filename_component(stem "${source}" NAME_WE)
  string(REPLACE "_" "-" name "${stem}")
  add_executable(${name} EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${name} PRIVATE fuzzing)
  target_precompile_headers(${name} REUSE_FROM common_headers)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  add_dependencies(fuzzers ${name})
endforeach()
