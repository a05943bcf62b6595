# The toolkit: pictures, drawing, data sets and downloads on top of the engine. And the program.
find_package(PkgConfig REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(toolkit_libraries REQUIRED IMPORTED_TARGET
  libjpeg libpng libtiff-4>=4.5 libwebp libwebpdemux libexif freetype2 fontconfig libcrypto
  pugixml yaml-cpp)
# Only its headers: the library is loaded when a download starts (src/api/toolkit/download.cpp).
pkg_check_modules(curl REQUIRED libcurl)

add_library(oncelook_toolkit STATIC)
add_library(oncelook::toolkit ALIAS oncelook_toolkit)
oncelook_add_folders(oncelook_toolkit
  src/media
  src/data
  src/data/formats
  src/data/scoring
  src/data/explain
  src/api/toolkit)
target_include_directories(oncelook_toolkit PRIVATE src ${curl_INCLUDE_DIRS})
target_link_libraries(oncelook_toolkit
  PUBLIC oncelook::engine
  PRIVATE PkgConfig::toolkit_libraries simdjson::simdjson nlohmann_json::nlohmann_json fmt::fmt ${CMAKE_DL_LIBS})

add_executable(oncelook)
oncelook_add_folders(oncelook cli)
# Nothing in cli/ is hot, and optimising the argument parser would be most of its build time.
target_compile_options(oncelook PRIVATE -Og)
target_link_options(oncelook PRIVATE LINKER:--as-needed)
target_link_libraries(oncelook
  PRIVATE oncelook::toolkit CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
