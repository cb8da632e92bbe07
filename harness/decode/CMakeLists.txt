file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
auxrig_library(decode HOT SOURCES ${sources}
  LINKS auxrig::capture PkgConfig::libelf Threads::Threads ${OPENCSD_LIBRARY})
