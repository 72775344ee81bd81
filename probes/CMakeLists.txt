function(add_probe name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE cxx_runtime gpudiag_base cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/gpudiag"
                                           INSTALL_RPATH "$ORIGIN/../../lib/gpudiag")
  install(TARGETS ${name} DESTINATION libexec/gpudiag)
  add_dependencies(product ${name})
endfunction()

add_probe(node-probe node/node_probe.cpp)
add_probe(xid-listener node/xid_listener.cpp)
add_probe(nvml-probe health/nvml_gpu.cpp health/nvml_heat.cpp health/nvml_links.cpp health/nvml_probe.cpp
          health/nvml_use.cpp)
add_probe(host-probe host/gpudirect.cpp host/host_probe.cpp host/ports.cpp)
add_probe(memory-reader memory/memory_reader.cpp)
add_probe(relauncher relaunch/captured_memory.cpp relaunch/relauncher.cpp)
target_link_libraries(relauncher PRIVATE gpudiag_model)
compile_each_folder_as_one(relauncher)
compile_each_folder_as_one(nvml-probe)
compile_each_folder_as_one(host-probe)

# All of the load probe but its `main`, so that a test can come between writing and verifying.
add_library(load_checks STATIC load/arithmetic.cu load/memory.cu load/run.cu load/sums.cu load/tensor_cores.cu)
target_include_directories(load_checks PUBLIC . ../src)
# Hopper's tensor cores reach their full rate only by instructions that no later GPU has.
list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "^90-real$" "90a-real" OUTPUT_VARIABLE architectures)
set_target_properties(load_checks PROPERTIES CUDA_ARCHITECTURES "${architectures}")
add_probe(load-probe load/main.cu)
target_link_libraries(load-probe PRIVATE load_checks)

include(Taps.cmake)
install(TARGETS gpudiag-trace gpudiag-preload gpudiag-nccl DESTINATION lib/gpudiag)
add_dependencies(product gpudiag-trace gpudiag-preload gpudiag-nccl)

configure_file(python/sitecustomize.py "${PROJECT_BINARY_DIR}/lib/gpudiag/python/sitecustomize.py" COPYONLY)
install(FILES python/sitecustomize.py DESTINATION lib/gpudiag/python)

# The trace tap loads one of these from its own folder.
foreach(library IN LISTS GPUDIAG_CUPTI_LIBRARIES)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" file)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpudiag")
  file(CREATE_LINK "${file}" "${PROJECT_BINARY_DIR}/lib/gpudiag/${name}" SYMBOLIC)
  install(FILES "${file}" DESTINATION lib/gpudiag RENAME ${name})
endforeach()
