# The package that find_package(Kernproof) loads. It gives
#
#   kernproof_instrument(TARGET [CHECKS memory|race|init|profile|all...])
#
# and the settings of KernproofSettings.cmake.

cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/KernproofSettings.cmake)

# With clang, CMake does the device link itself: nvlink, fatbinary, and then a
# compiler. Kernproof's device link takes the place of the first step, and
# leaves the other two nothing to do.
macro(_kernproof_take_over_device_link)
  if(CMAKE_CUDA_COMPILER MATCHES "kernproof-clang\\+\\+$")
    set(CMAKE_CUDA_DEVICE_LINKER
      "sh \"${Kernproof_PREFIX}/lib/cmake/Kernproof/device-link.sh\"")
    set(CMAKE_CUDA_FATBINARY "${CMAKE_CUDA_DEVICE_LINKER}")
    set(CMAKE_CUDA_DEVICE_LINK_COMPILE
      "\"${CMAKE_COMMAND}\" -E copy <REGISTER_FILE> <OBJECT>")
  endif()
endmacro()

# All the CUDA code of a program must be for one device, so the settings reach
# each target that the compiler builds, named to kernproof_instrument or not.
function(_kernproof_apply_settings folder)
  _kernproof_flags(compile link)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      target_compile_options(${target} BEFORE PRIVATE
        "$<$<COMPILE_LANGUAGE:CUDA>:${compile}>")
      target_link_options(${target} PRIVATE ${link})
    endif()
  endforeach()
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _kernproof_apply_settings(${child})
  endforeach()
endfunction()

function(kernproof_instrument target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" CHECKS)
  if(arg_UNPARSED_ARGUMENTS OR NOT TARGET ${target})
    message(FATAL_ERROR
      "Call kernproof_instrument(TARGET [CHECKS ...]) with a target that "
      "exists, and not with '${ARGV}'.")
  endif()
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(FATAL_ERROR
      "kernproof_instrument(${target}) needs the CUDA language, which is not "
      "enabled. Add CUDA to the LANGUAGES of project(), or call "
      "enable_language(CUDA) first.")
  endif()
  file(REAL_PATH ${CMAKE_CUDA_COMPILER} compiler)
  if(NOT compiler MATCHES "/kernproof-(clang\\+\\+|nvcc)$")
    message(FATAL_ERROR
      "kernproof_instrument(${target}) needs one of Kernproof's compilers, and "
      "the CUDA compiler is ${CMAKE_CUDA_COMPILER}. Configure a new build folder "
      "with -DCMAKE_CUDA_COMPILER=${Kernproof_PREFIX}/bin/kernproof-clang++.")
  endif()

  if(arg_CHECKS)
    list(JOIN arg_CHECKS "," checks)
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--kernproof-checks=${checks}>")
  endif()
  # For the C and C++ files that call the CUDA runtime, or kernproof/pool.h.
  target_include_directories(${target} SYSTEM PRIVATE
    ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES}
    ${Kernproof_PREFIX}/lib/kernproof/include)

  # The CUDA language may have been enabled after find_package.
  cmake_language(DEFER CALL _kernproof_take_over_device_link)
  get_property(scheduled GLOBAL PROPERTY _kernproof_scheduled)
  if(NOT scheduled)
    set_property(GLOBAL PROPERTY _kernproof_scheduled TRUE)
    cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR}
      CALL _kernproof_apply_settings ${CMAKE_SOURCE_DIR})
  endif()
endfunction()

_kernproof_take_over_device_link()
