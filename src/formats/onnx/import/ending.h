#pragma once

#include "formats/onnx/import/import.h"
#include "formats/onnx/import/importer.h"

namespace oncelook::onnx {

/// Imports the nodes of `source` that can run ahead of the values, and keeps the rest as the
/// ending. Sets the graph's outputs. `importer` builds `imported.graph`, and has the inputs bound.
void import_nodes(const proto::GraphProto& source, Importer& importer, ImportedGraph& imported);

}  // namespace oncelook::onnx
