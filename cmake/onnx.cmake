# Generates the classes of the ONNX file format from the system's onnx.proto. They get a namespace
# and a file name of their own, so that a process can hold them beside the onnx and torch packages.
find_package(Protobuf REQUIRED)
find_file(ONCELOOK_ONNX_PROTO onnx/onnx.proto REQUIRED)

set(generated "${PROJECT_BINARY_DIR}/generated")
file(READ "${ONCELOOK_ONNX_PROTO}" schema)
string(REPLACE "package onnx;" "package oncelook.onnx.proto;" schema "${schema}")
file(GENERATE OUTPUT "${generated}/oncelook_onnx.proto" CONTENT "${schema}")
add_custom_command(
  OUTPUT "${generated}/oncelook_onnx.pb.cc" "${generated}/oncelook_onnx.pb.h"
  COMMAND protobuf::protoc --cpp_out=lite:. oncelook_onnx.proto
  WORKING_DIRECTORY "${generated}"
  DEPENDS "${ONCELOOK_ONNX_PROTO}")

oncelook_add_folders(oncelook_engine src/formats/onnx src/formats/onnx/import src/formats/onnx/export)
target_sources(oncelook_engine PRIVATE "${generated}/oncelook_onnx.pb.cc")
target_include_directories(oncelook_engine SYSTEM PRIVATE "${generated}")
target_link_libraries(oncelook_engine PRIVATE protobuf::libprotobuf-lite)
