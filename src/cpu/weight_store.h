#pragma once

#include <map>
#include <memory>
#include <string>

#include "cpu/conv/convolution.h"

namespace oncelook::cpu {

/// A model's packed convolutions. Its programs for different input sizes share them.
class WeightStore {
 public:
  using Pack = FunctionRef<std::unique_ptr<Convolution>(Packer&)>;

  /// The convolution with this key, which `pack` makes if there is none yet.
  const Convolution& get(const std::string& key, Workers& workers, Pack pack) {
    std::unique_ptr<Convolution>& stored = convolutions_[key];
    if (stored == nullptr) {
      Packer packer{arena_, workers};
      stored = pack(packer);
    }
    return *stored;
  }

 private:
  Arena arena_;
  std::map<std::string, std::unique_ptr<Convolution>> convolutions_;
};

}  // namespace oncelook::cpu
