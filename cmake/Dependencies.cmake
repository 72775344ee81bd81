find_package(PkgConfig REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)

add_library(cxx_runtime INTERFACE)  # How the programs that a user runs link the C++ runtime.
add_library(regular_expressions INTERFACE)
if(GPUDIAG_TOOLCHAIN STREQUAL "pinned")
  include(cmake/PinnedLibraries.cmake)
else()
  find_package(fmt 9 REQUIRED)
  find_package(spdlog 1.10 REQUIRED)
  pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
  target_link_libraries(regular_expressions INTERFACE PkgConfig::re2)
  # For libarchive's reader of zip files. Debian builds it with Nettle, and others with OpenSSL.
  add_library(decryption INTERFACE)
  find_library(CRYPTO_LIBRARY crypto)
  if(CRYPTO_LIBRARY)
    target_link_libraries(decryption INTERFACE "${CRYPTO_LIBRARY}")
  endif()
endif()

pkg_check_modules(libdw REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(expat REQUIRED IMPORTED_TARGET expat)

# The static library where there is one: the shared one would bring libxml2 and 30 MB of ICU along.
pkg_check_modules(compression REQUIRED IMPORTED_TARGET zlib liblzma libzstd)
find_library(ARCHIVE_LIBRARY NAMES libarchive.a archive REQUIRED)
find_library(BZIP2_LIBRARY bz2 REQUIRED)
add_library(archive INTERFACE)
target_link_libraries(archive INTERFACE "${ARCHIVE_LIBRARY}" decryption PkgConfig::nettle PkgConfig::compression "${BZIP2_LIBRARY}")
target_link_options(archive INTERFACE LINKER:--gc-sections)  # The writers of other formats would need those too.

add_library(project_headers INTERFACE)
target_include_directories(project_headers INTERFACE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src"
                           "${PROJECT_BINARY_DIR}/generated")
