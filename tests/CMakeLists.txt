find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Test code is not worth optimising: the work happens in the libraries.
add_compile_options(-O0)

add_library(test_support STATIC)
oncelook_add_folders(test_support tests/support)
target_include_directories(test_support PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/tests")
target_compile_definitions(test_support PRIVATE ONCELOOK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC oncelook::engine GTest::gmock GTest::gtest rapidcheck fmt::fmt)

# Makes the program test_NAME from tests/FOLDER/*.cpp. Further arguments are libraries to link.
function(oncelook_add_tests folder)
  if("oncelook::toolkit" IN_LIST ARGN AND NOT ONCELOOK_TOOLKIT)
    return()
  endif()
  string(MAKE_C_IDENTIFIER "test_${folder}" target)
  add_executable(${target})
  oncelook_add_folders(${target} tests/${folder})
  target_link_libraries(${target} PRIVATE test_support GTest::gtest_main ${ARGN})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  # A fixed seed makes the property-based tests repeat.
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES LABELS ${folder} ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()

# Each folder of tests says what it links in a tests.cmake of its own.
file(GLOB_RECURSE suites CONFIGURE_DEPENDS tests.cmake)
foreach(suite IN LISTS suites)
  include(${suite})
endforeach()
