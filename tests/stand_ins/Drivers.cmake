# The stand-ins for the driver, and the program that uses them. The build for Arm includes this file too.
set(here "${CMAKE_CURRENT_LIST_DIR}")
add_custom_target(stand_ins)

function(compile_as_stand_in name)
  target_link_libraries(${name} PRIVATE cuda_headers ${CMAKE_DL_LIBS})
  target_include_directories(${name} PRIVATE "${here}/../../probes")
  target_compile_options(${name} PRIVATE -g -fno-optimize-sibling-calls -U_FORTIFY_SOURCE)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# FOLDER/libNAME.so.1, from the object libraries that follow.
function(link_stand_in target name folder)
  add_library(${target} SHARED)
  target_link_libraries(${target} PRIVATE ${ARGN} ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(stand_ins ${target})
endfunction()

add_library(driver_code OBJECT "${here}/driver.cpp" "${here}/gpu.cpp" "${here}/memory.cpp")
add_library(newest_generation OBJECT "${here}/generation.cpp")
add_library(cupti_code OBJECT "${here}/cupti.cpp")
foreach(code driver_code newest_generation cupti_code)
  compile_as_stand_in(${code})
endforeach()
link_stand_in(stand_in_driver cuda . driver_code newest_generation)

# A driver that also plays CUPTI, in front of the ordinary stand-in under another name.
link_stand_in(untraced_driver untraced traced driver_code newest_generation)
link_stand_in(traced_driver cuda traced cupti_code untraced_driver)
target_compile_definitions(cupti_code PRIVATE CUPTI_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
# Libraries of CUPTI's names, which lead to that driver's functions.
file(CONFIGURE OUTPUT nothing.cpp CONTENT "")
foreach(major 12 13)
  link_stand_in(cupti_${major} cupti traced traced_driver)
  target_sources(cupti_${major} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/nothing.cpp")
  target_link_options(cupti_${major} PRIVATE LINKER:--no-as-needed)
  set_target_properties(cupti_${major} PROPERTIES SOVERSION ${major} LIBRARY_OUTPUT_DIRECTORY cupti-${major})
endforeach()

# Optimised, as users' programs are, but with a frame for each call that a test names. LD_LIBRARY_PATH can give
# it another driver.
add_executable(program "${here}/program.cpp")
target_link_libraries(program PRIVATE cuda_headers stand_in_driver ${CMAKE_DL_LIBS})
target_compile_options(program PRIVATE -g -O2 -fno-optimize-sibling-calls)
target_link_options(program PRIVATE LINKER:--enable-new-dtags)
add_dependencies(stand_ins program)
