#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "base/thread_pool.h"
#include "oncelook/detector.h"

namespace oncelook {

struct RunRequest {
  ThreadPool& pool;
  /// When set, the cells whose gates pass this score are listed, and only they need be computed.
  std::optional<float> confidence;
  /// Computes all cells even so.
  bool dense_heads = false;
  /// When set, gets a row for each step.
  std::vector<StepProfile>* profile = nullptr;
};

/// The memory of one run of a program. It serves one caller at a time, again and again.
class Execution {
 public:
  virtual ~Execution() = default;

  /// Where the picture goes before each run, as height x width x channels.
  virtual float* input() = 0;
  virtual void run(const RunRequest& request) = 0;
  /// The graph's outputs, valid until the input is written again.
  virtual std::span<const TensorView> outputs() const = 0;
  /// The cells of a head that passed in the last run, in rising order. Null stands for all.
  virtual const std::vector<int>* open_cells(int head) const = 0;
};

/// A graph that a back end has made ready to run. It never changes, so threads may share it.
class Program {
 public:
  virtual ~Program() = default;

  /// Takes over the memory of `finished`, if given, which another program of the same back end
  /// started. The program must outlive the result.
  virtual std::unique_ptr<Execution> start(std::unique_ptr<Execution> finished) const = 0;
  /// For example "AVX2".
  virtual std::string instruction_set() const = 0;
};

}  // namespace oncelook
