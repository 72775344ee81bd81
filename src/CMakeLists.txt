# Each folder is a library, and may use only those above it. tests/layout refuses an include that points
# the other way. The files of a folder are compiled as one, so their private names must differ.
set(GPUDIAG_LAYERS base contract knowledge model read collect diagnose render redact commands)

add_precompiled_headers(common_headers ${GPUDIAG_COMMON_HEADERS})

set(above project_headers)
foreach(layer IN LISTS GPUDIAG_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_library(gpudiag_${layer} STATIC ${sources})
    target_link_libraries(gpudiag_${layer} PUBLIC ${above})
    target_precompile_headers(gpudiag_${layer} REUSE_FROM common_headers)
    compile_each_folder_as_one(gpudiag_${layer})
  else()
    add_library(gpudiag_${layer} INTERFACE)
    target_link_libraries(gpudiag_${layer} INTERFACE ${above})
  endif()
  set(above gpudiag_${layer})
endforeach()

# Every byte of a log goes through the loops of these files, which only -O2 makes fast.
set_source_files_properties(read/log/line_finder.cpp read/log/literal_set.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2> SKIP_PRECOMPILE_HEADERS ON)

target_link_libraries(gpudiag_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json PkgConfig::nettle
                      PRIVATE regular_expressions archive)
target_link_libraries(gpudiag_read PUBLIC dump_headers PRIVATE PkgConfig::libdw PkgConfig::expat archive)
target_link_libraries(gpudiag_collect PRIVATE spdlog::spdlog PkgConfig::libdw)
target_link_libraries(gpudiag_commands PRIVATE spdlog::spdlog)

# All of gpudiag but its command line.
add_library(gpudiag_core INTERFACE)
target_link_libraries(gpudiag_core INTERFACE gpudiag_commands)
