# Debian's libjs-chart.js, or the same version from `npm ci`.
find_file(CHART_JS chart.min.js REQUIRED NO_DEFAULT_PATH PATHS
          /usr/share/javascript/chart.js ${PROJECT_SOURCE_DIR}/tools/node_modules/chart.js/dist)
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     *.html *.css *.js *.svg)

add_library(web STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.cc)
target_link_libraries(web PUBLIC dep_absl)
foreach(file IN LISTS files CHART_JS)
  set(name ${file})
  if(file STREQUAL CHART_JS)
    set(name chart.min.js)
  endif()
  string(MAKE_C_IDENTIFIER web_${name} symbol)
  seedbed_embed(web ${symbol} ${file})
  string(APPEND declarations "absl::string_view ${symbol}();\n")
  string(APPEND lookups "  if (name == \"${name}\") return ${symbol}();\n")
endforeach()
file(CONFIGURE OUTPUT files.cc CONTENT [[
#include "web/files.h"
namespace seedbed {
@declarations@
absl::string_view WebFile(absl::string_view name) {
@lookups@
  return "";
}
}
]])
