#pragma once

#include <memory>
#include <optional>
#include <span>

#include "cpu/precision.h"
#include "heads/head.h"
#include "runtime/program.h"

namespace oncelook::cpu {

class WeightStore;

/// Makes the programs of one model, which share its packed weights. One thread may compile at a
/// time, while any number run the programs.
class Compiler {
 public:
  explicit Compiler(Int16Use int16_use);

  /// `graph` has been through fuse_convolutions(), and differs from those before it only in its
  /// input size. `gates` has one entry for each head.
  std::unique_ptr<Program> compile(const Graph& graph, std::span<const std::optional<Gate>> gates,
                                   ThreadPool& pool);

 private:
  Int16Use int16_use_;
  std::shared_ptr<WeightStore> store_;
};

}  // namespace oncelook::cpu
