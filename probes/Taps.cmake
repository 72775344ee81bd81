# The libraries that go into other programs. The build for Arm includes this file too.
set(here "${CMAKE_CURRENT_LIST_DIR}")

# All of the recorder but its ways in, so that tests can drive it without a driver.
set(sources
  allocation_table.cpp
  autograd.cpp
  breadcrumbs.cpp
  collectives.cpp
  driver.cpp
  driver_calls.cpp
  host_stack.cpp
  kernel_catalog.cpp
  launch_origins.cpp
  loaded_module.cpp
  looked_up_names.cpp
  memory_ledger.cpp
  printing_kernels.cpp
  python_ending.cpp
  python_stack.cpp
  recorder.cpp
  recorder_listening.cpp
  refusals.cpp
  ring.cpp
  tensor_table.cpp)
list(TRANSFORM sources PREPEND "${here}/recorder/")
# It reads one call's parameters through the struct of another that begins alike, and is on the path of every
# launch in any kind of build.
set(guest_options -fno-strict-aliasing -fno-plt -O2)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND guest_options -mtune=skylake)  # Or gcc would clear a small struct by `rep stos`, which is slow to start.
endif()
foreach(name IN ITEMS recorder preloaded-recorder)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC "${here}")
  target_link_libraries(${name} PUBLIC project_headers cuda_headers dump_headers ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE ${guest_options})
  # As one file, so that its parts are inlined into each other.
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           UNITY_BUILD "${GPUDIAG_UNITY}" UNITY_BUILD_BATCH_SIZE 0)
endforeach()
# Only a library that is loaded as the program starts can reach its thread's variables without a call.
target_compile_options(preloaded-recorder PUBLIC -ftls-model=initial-exec)
set_target_properties(preloaded-recorder PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # Or it would be linted again.

# A guest in other programs: its C++ runtime is private, it exports what it lists, and it is never unloaded.
function(add_tap name recorder exports)
  list(TRANSFORM ARGN PREPEND "${here}/")
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE ${recorder})
  target_compile_options(${name} PRIVATE ${guest_options})
  target_link_options(${name} PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:-z,nodelete
                      LINKER:-z,now LINKER:--no-undefined "LINKER:--version-script=${here}/${exports}")
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden
                                           LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/gpudiag")
endfunction()

add_tap(gpudiag-trace recorder recorder/exports.map recorder/cupti_library.cpp recorder/injection.cpp)
add_tap(gpudiag-nccl recorder nccl/exports.map nccl/plugin.cpp)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${here}" "${here}/preload/*.cpp")
add_tap(gpudiag-preload preloaded-recorder preload/exports.map ${sources})
foreach(function __tls_get_addr __pthread_key_create dladdr dlerror pthread_mutex_trylock pthread_once)
  target_link_options(gpudiag-preload PRIVATE LINKER:--wrap=${function})  # See preload/c_library.h.
endforeach()
target_link_libraries(gpudiag-preload PRIVATE c)  # Before the old libpthread, which has some of its functions too.
