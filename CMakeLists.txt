cmake_minimum_required(VERSION 3.25)
include(cmake/Toolchain.cmake)
project(gpudiag VERSION 0.2.0 LANGUAGES CXX CUDA)

option(BUILD_TESTING "Build the tests" ON)
option(GPUDIAG_WERROR "Make compiler warnings errors" OFF)
option(GPUDIAG_FUZZ "Instrument the code for the target `fuzzers`" OFF)
option(GPUDIAG_LINT "Add the target `tidy`" OFF)
set(GPUDIAG_GPU_TARGETS local CACHE STRING
    "`all`: native code for every GPU generation that the toolkit supports, plus PTX. `ptx`: PTX alone, which is quick \
to build and runs on the same GPUs. `local`: that PTX, plus native code for this machine's GPUs. Or a list of \
compute capabilities, such as 80;90")

# The packages hold this component, and not `tests`.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME product)

include(cmake/CompilerSettings.cmake)
include(cmake/BuildSpeed.cmake)
include(cmake/GpuTargets.cmake)
include(cmake/Dependencies.cmake)
include(cmake/CudaToolkit.cmake)
if(GPUDIAG_FUZZ)
  include(cmake/Fuzzing.cmake)
endif()

configure_file(src/base/build_info.h.in generated/base/build_info.h @ONLY)

# All that a user runs, without the tests.
add_custom_target(product)
add_dependencies(product gpudiag)

add_subdirectory(src)
add_subdirectory(cmd)
add_subdirectory(probes)
add_subdirectory(cases)
add_subdirectory(packaging)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(GPUDIAG_LINT)
  include(cmake/Lint.cmake)
endif()

include(cmake/Install.cmake)
if(GPUDIAG_TOOLCHAIN STREQUAL "pinned")
  include(cmake/Packages.cmake)
endif()
