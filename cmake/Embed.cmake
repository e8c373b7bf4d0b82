# gpuwhy_embed(TARGET SYMBOL FILE) compiles FILE into TARGET as the zero-terminated `const char SYMBOL[]`.
if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${INPUT} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${bytes}")
  file(WRITE ${OUTPUT} "const char ${SYMBOL}[] = {${bytes}0};\n")
  return()
endif()

function(gpuwhy_embed target symbol file)
  get_filename_component(input ${file} ABSOLUTE)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/embedded/${target}_${symbol}.c)
  add_custom_command(OUTPUT ${output} DEPENDS ${input}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -DSYMBOL=${symbol}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()
