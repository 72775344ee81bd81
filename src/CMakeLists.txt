# Each folder is a library, and may use only those above it. tests/layout refuses an include that points
# the other way.
set(GPUDIAG_LAYERS base contract knowledge model read collect diagnose render redact commands)

set(above project_headers)
foreach(layer IN LISTS GPUDIAG_LAYERS)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_library(gpudiag_${layer} STATIC ${sources})
    target_link_libraries(gpudiag_${layer} PUBLIC ${above})
  else()
    add_library(gpudiag_${layer} INTERFACE)
    target_link_libraries(gpudiag_${layer} INTERFACE ${above})
  endif()
  set(above gpudiag_${layer})
endforeach()

target_link_libraries(gpudiag_base PUBLIC fmt::fmt nlohmann_json::nlohmann_json PkgConfig::nettle
                      PRIVATE PkgConfig::matchers archive)
target_link_libraries(gpudiag_read PUBLIC dump_headers PRIVATE PkgConfig::libdw PkgConfig::matchers archive)
target_link_libraries(gpudiag_collect PRIVATE spdlog::spdlog)
target_link_libraries(gpudiag_commands PRIVATE spdlog::spdlog)

# All of gpudiag but its command line.
add_library(gpudiag_core INTERFACE)
target_link_libraries(gpudiag_core INTERFACE gpudiag_commands)

target_precompile_headers(gpudiag_base PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <optional> <ranges>
                          <set> <string> <vector> <fmt/format.h> <fmt/ranges.h>)
foreach(layer knowledge model read collect diagnose render redact commands)
  target_precompile_headers(gpudiag_${layer} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map> <optional>
                            <ranges> <set> <string> <vector> <fmt/format.h> <fmt/ranges.h>)
endforeach()
