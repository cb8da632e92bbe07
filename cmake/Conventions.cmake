# How every target is compiled and named.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# Most of the harness waits for QEMU, so it is built for compile time: see auxrig_library's HOT.
# What runs on a board may be emulated, where unoptimised code costs more than it saves.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O1)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} ${CCACHE})
endif()

# auxrig_library(NAME [HOT] [SOURCES ...] [LINKS ...]) defines auxrig::NAME. Without SOURCES, it is
# made of the folder's .cpp files.
# HOT marks code that runs once per packet or instruction, which is always fully optimised.
function(auxrig_library name)
  cmake_parse_arguments(arg "HOT" "" "SOURCES;LINKS" ${ARGN})
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.cpp)
  endif()
  add_library(auxrig_${name} STATIC ${arg_SOURCES})
  add_library(auxrig::${name} ALIAS auxrig_${name})
  target_include_directories(auxrig_${name} PUBLIC ${PROJECT_SOURCE_DIR}/harness)
  target_link_libraries(auxrig_${name} PUBLIC ${arg_LINKS})
  if(arg_HOT AND NOT CMAKE_BUILD_TYPE)
    target_compile_options(auxrig_${name} PRIVATE -O2)
  endif()
endfunction()

# auxrig_test(NAME SOURCES ... LINKS ...) defines the GoogleTest program NAME_test.
function(auxrig_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;LINKS" ${ARGN})
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE AUXRIG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE ${arg_LINKS} GTest::gmock_main)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
endfunction()
