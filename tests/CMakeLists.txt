find_package(GTest REQUIRED)
include(GoogleTest)

# conda-forge lacks valijson. The link lets the pinned compiler see Debian's, and none of Debian's other headers.
find_path(VALIJSON_FOLDER validator.hpp PATHS /usr/include /usr/local/include PATH_SUFFIXES valijson)
set(VALIJSON_INCLUDE_DIR "${CMAKE_CURRENT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${VALIJSON_INCLUDE_DIR}")
if(VALIJSON_FOLDER)
  file(CREATE_LINK "${VALIJSON_FOLDER}" "${VALIJSON_INCLUDE_DIR}/valijson" SYMBOLIC)
else()
  message(WARNING "valijson's headers were not found, so the target `product` builds, but the tests do not")
endif()

# The tests' own code gains nothing from optimisation, and compiles in half the time without it.
add_precompiled_headers(test_headers ${GPUDIAG_COMMON_HEADERS} <gmock/gmock.h> <gtest/gtest.h>)
target_link_libraries(test_headers PRIVATE GTest::gmock)
target_compile_options(test_headers PRIVATE -O0)

function(compile_as_test target)
  target_compile_options(${target} PRIVATE -O0)
  target_precompile_headers(${target} REUSE_FROM test_headers)
endfunction()

add_library(test_support STATIC support/command.cpp support/schema.cpp)
compile_as_test(test_support)
target_include_directories(test_support PUBLIC .)
target_include_directories(test_support SYSTEM PRIVATE "${VALIJSON_INCLUDE_DIR}")
target_compile_definitions(test_support PRIVATE VALIJSON_USE_EXCEPTIONS=1)
target_link_libraries(test_support PUBLIC gpudiag_core GTest::gmock)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  compile_as_test(${name})
  compile_each_folder_as_one(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endfunction()

add_subdirectory(stand_ins)
add_subdirectory(recorder)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(gpu|recorder)/[^/]*$")
add_test_program(unit-tests ${sources} support/fake_program.cpp)
target_link_libraries(unit-tests PRIVATE recorder GTest::gtest_main)
target_compile_definitions(unit-tests PRIVATE TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}" TESTS_BUILD_DIR="${CMAKE_CURRENT_BINARY_DIR}")
find_program(NVDISASM nvdisasm HINTS "${CUDAToolkit_BIN_DIR}" "${GPUDIAG_PINNED_FOLDER}/bin" REQUIRED)
list(JOIN GPUDIAG_SUPPORTED_GPUS "," supported)
target_compile_definitions(unit-tests PRIVATE NVCC="${CMAKE_CUDA_COMPILER}" NVDISASM="${NVDISASM}" SUPPORTED_GPUS=${supported})
list(JOIN GPUDIAG_STAND_IN_DRIVERS "," drivers)
target_compile_definitions(unit-tests PRIVATE STAND_IN_DRIVERS=${drivers} DEPENDENCIES_DIR="${fetched}"
                           CXX_COMPILER="${CMAKE_CXX_COMPILER}" IS_PINNED_BUILD=$<STREQUAL:${GPUDIAG_TOOLCHAIN},pinned>)
set_source_files_properties(symbols/host_symbols_test.cpp PROPERTIES COMPILE_OPTIONS "-g;-O1" SKIP_PRECOMPILE_HEADERS ON)
add_dependencies(unit-tests product stand_ins printing_cubin)
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-Alone*" PROPERTIES TIMEOUT 300)
# These leave a probe that cannot be killed, which every other gpudiag on the machine would report.
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST TEST_FILTER "Alone*" PROPERTIES TIMEOUT 300 RUN_SERIAL ON)

# Against the real programs that start gpudiag or read its reports. `scripts/setup.sh --all` installs them.
file(GLOB scripts CONFIGURE_DEPENDS consumers/*_test.py)
foreach(script IN LISTS scripts)
  get_filename_component(name "${script}" NAME_WE)
  add_test(NAME consumers.${name} COMMAND python3 -B "${script}")
  set_tests_properties(consumers.${name} PROPERTIES LABELS consumers SKIP_RETURN_CODE 77 TIMEOUT 600
                       ENVIRONMENT "GPUDIAG_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

add_subdirectory(fuzz)

add_library(benchmark-c10 SHARED ../benchmarks/libc10.cpp)
add_executable(hooks-benchmark ../benchmarks/hooks.cpp)
target_include_directories(hooks-benchmark PRIVATE ../probes)
target_compile_options(hooks-benchmark PRIVATE -O2)
target_link_libraries(hooks-benchmark PRIVATE benchmark-c10 ${CMAKE_DL_LIBS})
target_link_options(hooks-benchmark PRIVATE LINKER:--no-as-needed)
set_target_properties(hooks-benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# The tests that need a GPU are installed, so that they run wherever the folder is taken.
add_gpu_program(tests guest gpu/guest.cu COMPONENT tests)
add_gpu_program(tests stateful gpu/stateful.cu COMPONENT tests)
add_gpu_program(tests faults gpu/faults.cu COMPONENT tests)
add_gpu_program(tests corrupting-probe gpu/corrupting_probe.cu COMPONENT tests)
target_link_libraries(corrupting-probe PRIVATE load_checks)
target_compile_options(guest PRIVATE -Xcompiler=-fno-optimize-sibling-calls)  # Its scenarios are called through pointers.

file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp)
add_test_program(gpudiag-gpu-tests ${sources})
set_target_properties(gpudiag-gpu-tests PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/gpudiag-tests")
install(TARGETS gpudiag-gpu-tests DESTINATION bin COMPONENT tests)
install(DIRECTORY gpu DESTINATION share/gpudiag/tests COMPONENT tests FILES_MATCHING PATTERN "*.cu" PATTERN "*.py")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/doc" "${PROJECT_BINARY_DIR}/share/gpudiag")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_BINARY_DIR}/share/doc/gpudiag" SYMBOLIC)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/share/gpudiag/tests" SYMBOLIC)
add_test(NAME gpu COMMAND gpudiag-gpu-tests)
set_tests_properties(gpu PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RUN_SERIAL ON)
