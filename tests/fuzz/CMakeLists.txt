# The way from a dump's bytes to its text, built once more with sanitizers.
set(src "${PROJECT_SOURCE_DIR}/src")
file(GLOB sources CONFIGURE_DEPENDS "${src}/read/dump/*.cpp" "${src}/read/sass/*.cpp")
list(FILTER sources EXCLUDE REGEX dump_file)
foreach(name IN ITEMS diagnose/process/arguments diagnose/process/dump_rules diagnose/process/fault_causes diagnose/process/guilty_thread diagnose/process/known_memory
                      render/finding_text read/symbols/inline_chain read/symbols/signature)
  list(APPEND sources "${src}/${name}.cpp")
endforeach()

add_executable(dump-fuzz dump_fuzz.cpp)
add_library(sanitized OBJECT ${sources})
set_target_properties(sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Or the linter would see each twice.
target_compile_options(sanitized PUBLIC -O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
target_link_options(sanitized PUBLIC -fsanitize=address,undefined)
target_link_libraries(sanitized PUBLIC gpudiag_core)
target_link_libraries(dump-fuzz PRIVATE sanitized)

set(corpus)
foreach(name IN ITEMS inlined inlined-debug calls-rdc predicated two-places nested-assert h200-last-store h200-hang h200-shared)
  set(packed "${PROJECT_SOURCE_DIR}/tests/fixtures/dumps/${name}.core.xz")
  add_custom_command(OUTPUT ${name}.core COMMAND xz -dc "${packed}" > ${name}.core DEPENDS "${packed}")
  list(APPEND corpus ${name}.core)
endforeach()
target_sources(dump-fuzz PRIVATE ${corpus})
add_test(NAME dump-fuzz COMMAND dump-fuzz 1 1500 ${corpus})
