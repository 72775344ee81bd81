# The parts that run inside a watched program, built for aarch64 with Debian's cross-compiler, with the stand-ins
# and the recorder's own tests. run.sh builds this. NVIDIA's headers are those for x86-64: there is no Arm toolkit
# here, and nothing of NVIDIA's is linked.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(gpudiag VERSION 0 LANGUAGES CXX)

get_filename_component(root ../.. ABSOLUTE)
set(GPUDIAG_WERROR ON)
include("${root}/cmake/CompilerSettings.cmake")
# As Ubuntu builds for Grace: return addresses are signed, and indirect calls must land on a marker.
add_compile_options(-mbranch-protection=standard -Wno-psabi)

set(CUDAToolkit_VERSION_MAJOR 12)
set(CUDAToolkit_VERSION_MINOR 9)
configure_file("${root}/src/base/build_info.h.in" generated/base/build_info.h @ONLY)
add_library(project_headers INTERFACE)
target_include_directories(project_headers INTERFACE "${root}/include" "${root}/src" "${PROJECT_BINARY_DIR}/generated")
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE "${root}/.deps/nvml/targets/x86_64-linux/include"
                           "${root}/.deps/toolchain/targets/x86_64-linux/include")
add_library(dump_headers INTERFACE)
target_include_directories(dump_headers SYSTEM INTERFACE "${root}/.deps/debugger/targets/x86_64-linux/include")

include("${root}/probes/Taps.cmake")
include("${root}/tests/stand_ins/Drivers.cmake")

add_executable(traced-program "${root}/tests/stand_ins/program.cpp")
target_link_libraries(traced-program PRIVATE cuda_headers traced_driver untraced_driver)
target_compile_options(traced-program PRIVATE -g -O0)

set(googletest /usr/src/googletest)
add_library(googletest STATIC ${googletest}/googletest/src/gtest-all.cc ${googletest}/googlemock/src/gmock-all.cc
            ${googletest}/googletest/src/gtest_main.cc)
target_include_directories(googletest SYSTEM PUBLIC ${googletest}/googletest/include ${googletest}/googlemock/include
                           PRIVATE ${googletest}/googletest ${googletest}/googlemock)
target_compile_options(googletest PRIVATE -O0 -w)

# The few files of gpudiag that the tests call. The linker drops the functions that would need more.
set(sources src/base/file_writing.cpp src/base/files.cpp src/base/scratch_folder.cpp src/base/words.cpp
            src/model/collectives.cpp src/read/recording/collective_records.cpp src/read/recording/memory_records.cpp
            src/read/recording/reader.cpp src/read/recording/recording_file.cpp
            tests/recorder/host_stack_test.cpp tests/recorder/recorder_test.cpp
            tests/support/command.cpp tests/support/fake_program.cpp)
list(TRANSFORM sources PREPEND "${root}/")
add_executable(recorder-tests ${sources})
target_include_directories(recorder-tests PRIVATE "${root}/tests")
target_compile_definitions(recorder-tests PRIVATE FMT_HEADER_ONLY UNDER_EMULATOR TESTS_BUILD_DIR="${root}/build/tests")
target_compile_options(recorder-tests PRIVATE -O0 -ffunction-sections "-idirafter${root}/.deps/toolchain/include")
target_link_libraries(recorder-tests PRIVATE recorder googletest)
target_link_options(recorder-tests PRIVATE LINKER:--gc-sections)
set_target_properties(recorder-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
