auxrig_library(report LINKS auxrig::judge auxrig::scenario nlohmann_json::nlohmann_json)

# The HTML report's files go into the program, as the strings kPage_html, kPage_css and so on.
set(strings "#pragma once\n")
foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/page.${kind})
  file(READ page/page.${kind} text)
  string(APPEND strings "constexpr char kPage_${kind}[] = R\"page(${text})page\";\n")
endforeach()
file(CONFIGURE OUTPUT page_files.hpp CONTENT "@strings@" @ONLY)
target_include_directories(auxrig_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
