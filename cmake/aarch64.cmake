# Cross-compiles for 64-bit Arm with Debian's compiler. scripts/test-arm unpacks the libraries.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

get_filename_component(sysroot "${CMAKE_CURRENT_LIST_DIR}/../build/arm-sysroot" ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH "${sysroot}")
# protoc and onnx.proto come from this machine.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

# A Raspberry Pi 4's core: NEON, and none of the later extensions.
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu
    -E "LD_LIBRARY_PATH=${sysroot}/usr/lib/aarch64-linux-gnu")
