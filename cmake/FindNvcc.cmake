# Chooses nvcc before project() needs it: CUDACXX, the toolkit that scripts/setup.sh fetched, or the system's.
if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS "${CMAKE_SOURCE_DIR}/.deps/toolkit/bin" PATHS /usr/local/cuda/bin)
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "nvcc was not found; run scripts/setup.sh, or set CUDACXX")
  endif()
endif()
