# The target `arm64` builds the programs that run on a board, statically, into arm64/.
include(ExternalProject)

if(CMAKE_HOST_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(native_cc gcc)
  set(native_cxx g++)
endif()
find_program(AUXRIG_ARM64_CC NAMES aarch64-linux-gnu-gcc ${native_cc})
find_program(AUXRIG_ARM64_CXX NAMES aarch64-linux-gnu-g++ ${native_cxx})
if(NOT AUXRIG_ARM64_CC OR NOT AUXRIG_ARM64_CXX)
  message(FATAL_ERROR "No arm64 cross compiler: on Debian, apt install g++-aarch64-linux-gnu; "
                      "elsewhere, set AUXRIG_ARM64_CC and AUXRIG_ARM64_CXX")
endif()
set(AUXRIG_ARM64_SYSROOT "" CACHE PATH "include/ and lib/ of static arm64 libraries, not Debian's")

# That build shares the header-only libraries with the host, and none of its other headers.
set(arm64_dir ${CMAKE_BINARY_DIR}/arm64)
file(MAKE_DIRECTORY ${arm64_dir}/include)
foreach(header fmt/core.h nlohmann/json.hpp CLI/CLI.hpp toml++/toml.h)
  cmake_path(GET header PARENT_PATH library)
  find_path(HEADERS_OF_${library} ${header} REQUIRED)
  file(CREATE_LINK ${HEADERS_OF_${library}}/${library} ${arm64_dir}/include/${library} SYMBOLIC)
endforeach()

# The inner build knows its own dependencies, so it is always asked.
ExternalProject_Add(arm64
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${arm64_dir}
  CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/Arm64Toolchain.cmake --log-level=WARNING
             -DAUXRIG_ARM64_CC=${AUXRIG_ARM64_CC} -DAUXRIG_ARM64_CXX=${AUXRIG_ARM64_CXX}
             -DAUXRIG_ARM64_SYSROOT=${AUXRIG_ARM64_SYSROOT}
  BUILD_ALWAYS ON
  INSTALL_COMMAND "")
