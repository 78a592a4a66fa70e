file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/Headers
  Headers/*)
foreach(header IN LISTS headers)
  configure_file(Headers/${header}
    ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/kernproof/include/${header} COPYONLY)
endforeach()
