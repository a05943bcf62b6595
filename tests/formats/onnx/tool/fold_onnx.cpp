// With no arguments, lists the operators that can be imported. Otherwise computes each of the given
// models, whose inputs are all stored, and prints a line of JSON for each.
#include <fmt/format.h>

#include <fstream>

#include "formats/onnx/import/import.h"
#include "formats/onnx/import/importer.h"
#include "oncelook/error.h"

namespace oncelook::onnx {
namespace {

std::string fold(const char* path) {
  proto::ModelProto model;
  std::ifstream stream(path, std::ios::binary);
  if (!model.ParseFromIstream(&stream)) throw Error(ErrorCode::bad_model, "unreadable");
  Graph graph;
  Importer importer(graph, model.opset_import(0).version(), {});
  for (auto& stored : *model.mutable_graph()->mutable_initializer()) importer.offer(stored);
  for (const auto& node : model.graph().node()) importer.run(node);
  std::vector<std::string> outputs;
  for (const auto& output : model.graph().output()) {
    const Tensor tensor = importer.builder().tensor(importer.value(output.name()));
    with_element_type(tensor.dtype(), [&]<typename T>(T) {
      outputs.push_back(fmt::format(R"([[{}], "{}"])", fmt::join(tensor.shape(), ","),
                                    fmt::join(tensor.values<T>(), " ")));
    });
  }
  return fmt::format("[{}]", fmt::join(outputs, ","));
}

}  // namespace
}  // namespace oncelook::onnx

int main(int argc, char** argv) try {
  if (argc == 1) fmt::print("{}\n", fmt::join(oncelook::onnx::operator_names(), "\n"));
  for (int i = 1; i < argc; ++i) {
    try {
      fmt::print("{}\n", oncelook::onnx::fold(argv[i]));
    } catch (const oncelook::Error& error) {
      fmt::print("refused: {}\n", error.what());
    }
  }
} catch (...) {
  return 1;
}
