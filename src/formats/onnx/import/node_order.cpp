#include "formats/onnx/import/node_order.h"

#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "formats/onnx/import/importer.h"

namespace oncelook::onnx {
namespace {

// For each node, the nodes that it reads from. The last list is for the graph's outputs.
std::vector<std::vector<int>> node_sources(const proto::GraphProto& graph) {
  std::unordered_map<std::string_view, int> producers;
  for (int index = 0; index < graph.node_size(); ++index) {
    for (const std::string& name : graph.node(index).output()) {
      if (!name.empty() && !producers.emplace(name, index).second) {
        fail(ErrorCode::bad_model, "node \"{}\" computes \"{}\" a second time",
             name_of(graph.node(index)), name);
      }
    }
  }
  std::vector<std::vector<int>> sources(graph.node_size() + 1);
  const auto link = [&](int reader, const std::string& name) {
    const auto found = producers.find(name);
    if (found != producers.end()) sources[reader].push_back(found->second);
  };
  for (int index = 0; index < graph.node_size(); ++index) {
    for (const std::string& name : names_read(graph.node(index))) link(index, name);
  }
  for (const auto& output : graph.output()) link(graph.node_size(), output.name());
  return sources;
}

}  // namespace

std::vector<std::string> names_read(const proto::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const auto& attribute : node.attribute()) {
    if (!attribute.has_g()) continue;
    std::unordered_set<std::string_view> own;
    for (const auto& input : attribute.g().input()) own.insert(input.name());
    for (const auto& stored : attribute.g().initializer()) own.insert(stored.name());
    for (const auto& inner : attribute.g().node()) {
      for (std::string& name : names_read(inner)) {
        if (!own.contains(name)) names.push_back(std::move(name));
      }
      own.insert(inner.output().begin(), inner.output().end());
    }
    for (const auto& output : attribute.g().output()) {
      if (!own.contains(output.name())) names.push_back(output.name());
    }
  }
  std::erase(names, "");
  return names;
}

Nodes running_order(const proto::GraphProto& graph) {
  const std::vector<std::vector<int>> sources = node_sources(graph);
  std::vector<bool> needed(graph.node_size());
  for (std::vector<int> pending = sources.back(); !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (needed[index]) continue;
    needed[index] = true;
    pending.insert(pending.end(), sources[index].begin(), sources[index].end());
  }

  enum class State { waiting, open, placed };
  std::vector<State> states(needed.size());
  Nodes order;
  for (int root = 0; root < graph.node_size(); ++root) {
    if (!needed[root] || states[root] == State::placed) continue;
    // Each entry is a node and the count of its sources that have been looked at.
    std::vector<std::pair<int, size_t>> path{{root, 0}};
    while (!path.empty()) {
      auto& [index, seen] = path.back();
      states[index] = State::open;
      if (seen == sources[index].size()) {
        states[index] = State::placed;
        order.push_back(&graph.node(index));
        path.pop_back();
        continue;
      }
      const int source = sources[index][seen++];
      if (states[source] == State::open) {
        fail(ErrorCode::bad_model, "node \"{}\" is part of a cycle: it needs its own output",
             name_of(graph.node(source)));
      }
      if (states[source] == State::waiting) path.emplace_back(source, 0);
    }
  }
  return order;
}

}  // namespace oncelook::onnx
