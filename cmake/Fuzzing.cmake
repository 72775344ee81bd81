# Instruments all C++ for libFuzzer, with AddressSanitizer and UndefinedBehaviorSanitizer. It needs clang.
set(libraries "${PROJECT_SOURCE_DIR}/tests/fuzz/libraries.txt")
set(options -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
    "-fsanitize-ignorelist=${libraries}" "-fsanitize-coverage-ignorelist=${libraries}"
    -w)  # The warnings are for the ordinary build and the linter to give.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${options}>")
add_link_options(-fsanitize=address,undefined -fuse-ld=lld)  # GNU ld takes ten times as long over these programs.
