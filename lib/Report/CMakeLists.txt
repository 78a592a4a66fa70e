find_package(nlohmann_json 3.11 REQUIRED)

kernproof_library(KernproofReport STATIC KernproofModel)
target_link_libraries(KernproofReport PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(KernproofReport
  PRIVATE KERNPROOF_VERSION="${PROJECT_VERSION}")
