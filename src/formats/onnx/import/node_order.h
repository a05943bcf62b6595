#pragma once

#include <string>
#include <vector>

#include "oncelook_onnx.pb.h"

namespace oncelook::onnx {

using Nodes = std::vector<const proto::NodeProto*>;

/// The names that a node reads, with those that its bodies take from outside.
std::vector<std::string> names_read(const proto::NodeProto& node);

/// The nodes that the outputs need, in the file's order as far as that can run. Throws Error on a
/// cycle.
Nodes running_order(const proto::GraphProto& graph);

}  // namespace oncelook::onnx
