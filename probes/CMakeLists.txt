add_executable(node-probe node/node_probe.cpp)
target_include_directories(node-probe PRIVATE .)
target_link_libraries(node-probe PRIVATE gpudiag_json cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(node-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/gpudiag"
                                            INSTALL_RPATH "$ORIGIN/../../lib/gpudiag")
install(TARGETS node-probe RUNTIME_DEPENDENCY_SET bundled DESTINATION libexec/gpudiag)

# All of the recorder but its way in, so that tests can drive it without a driver.
add_library(recorder STATIC
  recorder/allocation_table.cpp
  recorder/breadcrumbs.cpp
  recorder/driver.cpp
  recorder/driver_calls.cpp
  recorder/host_stack.cpp
  recorder/kernel_catalog.cpp
  recorder/printing_kernels.cpp
  recorder/ring.cpp
  recorder/trace_tap.cpp)
target_include_directories(recorder PUBLIC .)
target_link_libraries(recorder PUBLIC project_headers cuda_headers)
# It reads one call's parameters through the struct of another that begins alike.
target_compile_options(recorder PRIVATE -fno-strict-aliasing)

# A guest in other programs: its C++ runtime is private, it exports one symbol, and it is never unloaded.
add_library(gpudiag-trace MODULE recorder/injection.cpp)
target_link_libraries(gpudiag-trace PRIVATE recorder "${CUPTI_LIBRARY}" ${CMAKE_DL_LIBS})
target_link_options(gpudiag-trace PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-z,nodelete
                    LINKER:--no-undefined "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/recorder/exports.map")
set_target_properties(recorder gpudiag-trace PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
set_target_properties(gpudiag-trace PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpudiag"
                                               INSTALL_RPATH "$ORIGIN")
install(TARGETS gpudiag-trace RUNTIME_DEPENDENCY_SET bundled DESTINATION lib/gpudiag)
