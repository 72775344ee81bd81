function(add_probe name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE gpudiag_base cuda_headers ${CMAKE_DL_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/gpudiag"
                                           INSTALL_RPATH "$ORIGIN/../../lib/gpudiag")
  install(TARGETS ${name} RUNTIME_DEPENDENCY_SET bundled DESTINATION libexec/gpudiag)
  add_dependencies(product ${name})
endfunction()

add_probe(node-probe node/node_probe.cpp)
add_probe(xid-listener node/xid_listener.cpp)
add_probe(nvml-probe health/nvml_gpu.cpp health/nvml_probe.cpp)

# All of the load probe but its `main`, so that a test can come between writing and verifying.
add_library(load_checks STATIC load/arithmetic.cu load/memory.cu load/run.cu)
target_include_directories(load_checks PUBLIC . ../src)
add_probe(load-probe load/main.cu)
target_link_libraries(load-probe PRIVATE load_checks)

# All of the recorder but its ways in, so that tests can drive it without a driver.
add_library(recorder STATIC
  recorder/allocation_table.cpp
  recorder/breadcrumbs.cpp
  recorder/driver.cpp
  recorder/driver_calls.cpp
  recorder/host_stack.cpp
  recorder/kernel_catalog.cpp
  recorder/loaded_module.cpp
  recorder/looked_up_names.cpp
  recorder/printing_kernels.cpp
  recorder/python_stack.cpp
  recorder/recorder.cpp
  recorder/refusals.cpp
  recorder/ring.cpp)
target_include_directories(recorder PUBLIC .)
target_link_libraries(recorder PUBLIC project_headers cuda_headers)
# It reads one call's parameters through the struct of another that begins alike, and is on the path of every
# launch in any kind of build.
set(guest_options -fno-strict-aliasing -fno-plt -O2)
target_compile_options(recorder PRIVATE ${guest_options})
set_target_properties(recorder PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

# A guest in other programs: its C++ runtime is private, it exports what it lists, and it is never unloaded.
function(add_tap name exports)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE recorder ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE ${guest_options})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-z,nodelete
                      LINKER:-z,now LINKER:--no-undefined "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${exports}")
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                           LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpudiag")
  install(TARGETS ${name} RUNTIME_DEPENDENCY_SET bundled DESTINATION lib/gpudiag)
  add_dependencies(product ${name})
endfunction()

add_tap(gpudiag-trace recorder/exports.map recorder/injection.cpp)
target_link_libraries(gpudiag-trace PRIVATE "${CUPTI_LIBRARY}")
set_target_properties(gpudiag-trace PROPERTIES INSTALL_RPATH "$ORIGIN")

add_tap(gpudiag-preload preload/exports.map preload/guard.cpp preload/hooks.cpp preload/loader.cpp
        preload/printf_watch.cpp preload/tap.cpp)
target_compile_options(gpudiag-preload PRIVATE -ftls-model=initial-exec)
