oncelook_add_tests(formats/onnx)

# Runs ONNX's own operator cases for test_operators.py.
add_executable(fold_onnx "${CMAKE_CURRENT_LIST_DIR}/tool/fold_onnx.cpp")
target_include_directories(fold_onnx PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_include_directories(fold_onnx SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(fold_onnx PRIVATE oncelook::engine protobuf::libprotobuf-lite fmt::fmt)
set_target_properties(fold_onnx PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
