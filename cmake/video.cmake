# The modules that the toolkit loads on first use (src/media/video_module.h). Without their
# libraries the rest still builds.
function(oncelook_add_module name folder)
  pkg_check_modules(${name}_libraries IMPORTED_TARGET ${ARGN})
  if(NOT ${name}_libraries_FOUND)
    message(WARNING "The ${name} module is left out. It needs: ${ARGN}")
    return()
  endif()
  add_library(oncelook_${name} MODULE)
  oncelook_add_folders(oncelook_${name} ${folder})
  target_include_directories(oncelook_${name} PRIVATE include src)
  target_link_libraries(oncelook_${name} PRIVATE PkgConfig::${name}_libraries fmt::fmt ${CMAKE_DL_LIBS})
  target_link_options(oncelook_${name} PRIVATE LINKER:--as-needed)
  add_dependencies(oncelook oncelook_${name})
endfunction()

# For a project that links the toolkit: puts the modules beside one of its programs.
function(oncelook_copy_modules program)
  foreach(module oncelook_video oncelook_window)
    if(TARGET ${module})
      add_dependencies(${program} ${module})
      add_custom_command(TARGET ${program} POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy_if_different
        $<TARGET_FILE:${module}> $<TARGET_FILE_DIR:${program}>)
    endif()
  endforeach()
endfunction()

oncelook_add_module(video src/media/ffmpeg
  libavformat>=59.27 libavcodec libavdevice libavutil libswresample libswscale)
oncelook_add_module(window src/media/window sdl2)
