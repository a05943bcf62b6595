#pragma once

#include <filesystem>
#include <optional>

#include "base/tensor.h"
#include "oncelook_onnx.pb.h"

namespace oncelook::onnx {

/// How a Tensor holds one of ONNX's element types. Throws Error for those that it cannot.
DType held_type(int64_t element_type);

/// A tensor's values as `dtype`, or as their held_type(). External data must lie in `folder`.
/// Throws Error.
Tensor read_tensor(const proto::TensorProto& stored, const std::filesystem::path& folder,
                   std::optional<DType> dtype = std::nullopt);

/// read_tensor(), but float32 values are moved out of `stored`, not copied.
Tensor take_tensor(proto::TensorProto& stored, const std::filesystem::path& folder);

}  // namespace oncelook::onnx
