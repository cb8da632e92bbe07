auxrig_library(target LINKS auxrig::os auxrig::board_spec auxrig::wire nlohmann_json::nlohmann_json)
set_source_files_properties(paths.cpp PROPERTIES COMPILE_DEFINITIONS
  "AUXRIG_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";AUXRIG_BUILD_DIR=\"${CMAKE_BINARY_DIR}\"")
