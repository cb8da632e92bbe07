file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER parts EXCLUDE REGEX /fuzz/CMakeLists.txt$)  # a build of its own: see ci/fuzz
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
