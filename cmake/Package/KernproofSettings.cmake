# What KernproofConfig.cmake and UseKernproof.cmake share.

get_filename_component(_kernproof_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
set(Kernproof_PREFIX ${_kernproof_prefix} CACHE INTERNAL "Where Kernproof is")

set(KERNPROOF_CHECKS memory CACHE STRING
  "Kernproof's checks: any of memory, race, init and profile, or all")
set(KERNPROOF_DEVICE gpu CACHE STRING "Where kernels run: gpu or cpu")
set_property(CACHE KERNPROOF_DEVICE PROPERTY STRINGS gpu cpu)
if(NOT KERNPROOF_DEVICE MATCHES "^(gpu|cpu)$")
  message(FATAL_ERROR
    "KERNPROOF_DEVICE must be gpu or cpu, and is '${KERNPROOF_DEVICE}'.")
endif()

# Sets the variables that `compile` and `link` name to the settings' flags.
function(_kernproof_flags compile link)
  list(JOIN KERNPROOF_CHECKS "," checks)
  set(${compile} --kernproof-checks=${checks}
    --kernproof-device=${KERNPROOF_DEVICE} PARENT_SCOPE)
  # Objects load Kernproof's runtime themselves. The CPU runner is linked, ahead
  # of any CUDA runtime, so that it is the one that all calls reach.
  set(${link} "" PARENT_SCOPE)
  if(KERNPROOF_DEVICE STREQUAL "cpu")
    set(lib ${Kernproof_PREFIX}/lib)
    string(JOIN "$<COMMA>" flag -Wl --push-state --no-as-needed
      ${lib}/libkernproof_cpu.so --pop-state -rpath ${lib})
    set(${link} "$<HOST_LINK:${flag}>" PARENT_SCOPE)
  endif()
endfunction()
