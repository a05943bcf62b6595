#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "cpu/compile.h"
#include "geometry/resample.h"
#include "heads/model.h"

namespace oncelook {

/// A model that is ready to run, and the memory of its runs. Threads may share it.
class Network {
 public:
  /// What one call needs to itself. It is used again by later calls.
  struct Workspace {
    const Program* program = nullptr;
    std::unique_ptr<Execution> execution;
    InputWriter writer;
    Detections candidates;
    /// The input at the size for the current picture, and where the picture lies in it.
    InputRecipe recipe;
    Placement placement;
  };
  struct GiveBack {
    Network* network;
    void operator()(Workspace* workspace) const;
  };
  using Lease = std::unique_ptr<Workspace, GiveBack>;

  Network(Model model, Precision precision, ThreadPool& pool);

  /// Without its graph, unless the input's size follows the picture.
  const Model& model() const { return model_; }
  const std::vector<std::string>& output_names() const { return output_names_; }
  const std::string& instruction_set() const { return instruction_set_; }

  /// A workspace whose input holds the picture. Throws Error if `image` is malformed.
  Lease load_picture(ImageView image, ThreadPool& pool);

 private:
  const Program& program_for(const InputRecipe& recipe, ThreadPool& pool);

  Model model_;
  std::vector<std::string> output_names_;
  std::string instruction_set_;
  std::mutex mutex_;
  cpu::Compiler compiler_;
  std::map<std::pair<int, int>, std::unique_ptr<Program>> programs_;
  std::vector<std::unique_ptr<Workspace>> idle_;
};

}  // namespace oncelook
