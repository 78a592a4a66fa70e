find_package(nlohmann_json 3.11 REQUIRED)

kernproof_library(KernproofReport STATIC KernproofModel)
target_link_libraries(KernproofReport PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(KernproofReport
  PRIVATE KERNPROOF_VERSION="${PROJECT_VERSION}")

# The HTML report's frame, with its style and scripts inside, as a C++ string.
set(page_parts Style.css Elements.js Pictures.js Kernel.js Overview.js)
foreach(part IN LISTS page_parts)
  file(READ Page/${part} ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Page/${part})
endforeach()
configure_file(Page/Frame.inc.in Frame.inc @ONLY)
target_include_directories(KernproofReport PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
