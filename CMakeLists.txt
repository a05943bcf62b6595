cmake_minimum_required(VERSION 3.21)
project(oncelook VERSION 0.1.0 LANGUAGES C CXX)

option(ONCELOOK_TOOLKIT "Build the toolkit and the command line, not just the engine" ON)
option(ONCELOOK_TESTS "Build the tests" OFF)
set(ONCELOOK_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(cmake/compiler.cmake)
include(cmake/sources.cmake)

include(cmake/engine.cmake)
include(cmake/onnx.cmake)
if(ONCELOOK_TOOLKIT)
  include(cmake/toolkit.cmake)
endif()
if(ONCELOOK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
