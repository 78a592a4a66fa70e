kernproof_unittest(WarpCostTests KernproofModel)
target_compile_definitions(WarpCostTests PRIVATE
  MEASURED_COSTS="${PROJECT_SOURCE_DIR}/test/Inputs/h100-access-costs.csv")
