# The engine: load a model, pixels in, boxes out. It links no codec and no OpenCV.
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)

add_library(oncelook_engine STATIC)
add_library(oncelook::engine ALIAS oncelook_engine)
oncelook_add_folders(oncelook_engine
  src/base
  src/geometry
  src/graph
  src/ops
  src/heads
  src/formats
  src/formats/darknet
  src/passes
  src/runtime
  src/cpu
  src/cpu/conv
  src/cpu/steps
  src/api/engine)

# Highway includes each of these files again for every instruction set, so they compile alone.
file(GLOB vector_sources CONFIGURE_DEPENDS src/cpu/kernels/*.cpp src/geometry/kernels/*.cpp)
target_sources(oncelook_engine PRIVATE ${vector_sources})
# Tiles need vectors of a size that is known when compiling, which rules out SVE and RVV. SSSE3
# would only lengthen the build.
target_compile_definitions(oncelook_engine PRIVATE HWY_WANT_AVX3_DL
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
set_source_files_properties(${vector_sources} PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# On Arm, GCC hoists all of a tile's loads before it allots registers, and then spills the sums.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set_property(SOURCE ${vector_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns)
endif()

target_include_directories(oncelook_engine PUBLIC include PRIVATE src)
target_compile_features(oncelook_engine PUBLIC cxx_std_20)
target_compile_definitions(oncelook_engine PRIVATE ONCELOOK_VERSION="${PROJECT_VERSION}")
target_link_libraries(oncelook_engine PRIVATE Threads::Threads fmt::fmt hwy::hwy)
