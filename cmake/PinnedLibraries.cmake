# The C++ libraries, as the packages need them. A manylinux_2_28 wheel may ask for no newer libstdc++ than
# RHEL 8's, not even from a copy that it carries. So the C++ runtime and every C++ library are compiled in.
set(prefix "${GPUDIAG_PINNED_FOLDER}")

# conda's compiler would write its own folder into every program's RPATH.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=builtin.specs OUTPUT_VARIABLE specs
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_link_options("-specs=${specs}" "LINKER:-rpath-link,${prefix}/lib")
set(CMAKE_BUILD_RPATH "${prefix}/lib")

# The cases keep their debug information, and the runtime's would add 8 MB to each.
set(runtime "${PROJECT_BINARY_DIR}/runtime")
file(MAKE_DIRECTORY "${runtime}")
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a OUTPUT_VARIABLE library
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_OBJCOPY}" --strip-debug "${library}" "${runtime}/libstdc++.a" COMMAND_ERROR_IS_FATAL ANY)
target_link_options(cxx_runtime INTERFACE "-L${runtime}" -static-libstdc++ -static-libgcc LINKER:--gc-sections)

# conda-forge has fmt and spdlog only as shared libraries, but their headers hold all of their code.
file(CONFIGURE OUTPUT fmt_code.cpp CONTENT [[
#include <fmt/format-inl.h>
template auto fmt::locale_ref::get<std::locale>() const -> std::locale;
namespace fmt::detail {
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
}
]])
add_library(fmt STATIC "${PROJECT_BINARY_DIR}/fmt_code.cpp")
target_include_directories(fmt SYSTEM PUBLIC "${prefix}/include")
target_compile_options(fmt PRIVATE -O2)
add_library(fmt::fmt ALIAS fmt)

file(CONFIGURE OUTPUT spdlog_code.cpp CONTENT [[
#include <mutex>
#include <spdlog/common-inl.h>
#include <spdlog/details/backtracer-inl.h>
#include <spdlog/details/log_msg-inl.h>
#include <spdlog/details/log_msg_buffer-inl.h>
#include <spdlog/details/os-inl.h>
#include <spdlog/details/periodic_worker-inl.h>
#include <spdlog/details/registry-inl.h>
#include <spdlog/logger-inl.h>
#include <spdlog/pattern_formatter-inl.h>
#include <spdlog/sinks/ansicolor_sink-inl.h>
#include <spdlog/sinks/sink-inl.h>
#include <spdlog/sinks/stdout_color_sinks-inl.h>
#include <spdlog/spdlog-inl.h>
namespace spdlog {
template class sinks::ansicolor_sink<details::console_mutex>;
template class sinks::ansicolor_sink<details::console_nullmutex>;
template class sinks::ansicolor_stdout_sink<details::console_mutex>;
template class sinks::ansicolor_stderr_sink<details::console_nullmutex>;
template std::shared_ptr<logger> stderr_color_st<synchronous_factory>(const std::string&, color_mode);
}
]])
add_library(spdlog STATIC "${PROJECT_BINARY_DIR}/spdlog_code.cpp")
target_compile_definitions(spdlog PUBLIC SPDLOG_COMPILED_LIB)
target_compile_options(spdlog PRIVATE -O0)
target_link_libraries(spdlog PUBLIC fmt)
add_library(spdlog::spdlog ALIAS spdlog)

target_include_directories(regular_expressions SYSTEM INTERFACE "${prefix}/include")
target_link_libraries(regular_expressions INTERFACE "${prefix}/lib/libre2.a")

# libarchive's reader of zip files names these of OpenSSL's. It calls them only once it has been given a password,
# which gpudiag never does, so the packages need not carry OpenSSL.
foreach(function EVP_CIPHER_CTX_free EVP_CIPHER_CTX_new EVP_EncryptInit_ex EVP_EncryptUpdate EVP_MAC_CTX_free
                 EVP_MAC_CTX_new EVP_MAC_fetch EVP_MAC_final EVP_MAC_free EVP_MAC_init EVP_MAC_update EVP_aes_128_ecb
                 EVP_aes_192_ecb EVP_aes_256_ecb OPENSSL_cleanse PKCS5_PBKDF2_HMAC_SHA1)
  string(APPEND stubs "extern \"C\" int ${function}() { return 0; }\n")
endforeach()
file(CONFIGURE OUTPUT no_decryption.cpp CONTENT "${stubs}")
add_library(decryption STATIC "${PROJECT_BINARY_DIR}/no_decryption.cpp")
