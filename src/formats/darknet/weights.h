#pragma once

#include "base/files.h"
#include "formats/darknet/network.h"

namespace oncelook::darknet {

/// A .weights file: a short header, then floats with no names or shapes.
class WeightsFile {
 public:
  /// Throws Error only if the file cannot be read. Its contents are judged by fill().
  explicit WeightsFile(const std::filesystem::path& path);

  const WeightsLayout& layout() const { return layout_; }
  size_t bytes() const { return file_->bytes().size(); }
  /// Whether the header is followed by exactly so many floats.
  bool holds(int64_t floats) const { return bytes() == layout_.header_bytes + 4 * floats; }

  /// A sentence on what the file is, if it is plainly not weights. Else empty.
  std::string_view disguise() const;

  /// Gives the network its weights, which stay in the mapped file. Throws Error if the length is
  /// not the one that `cfg_name` implies, or if a value is not a finite number.
  void fill(Network& network, std::string_view cfg_name) const;

 private:
  std::string explain_length(const Network& network) const;

  std::string name_;
  std::shared_ptr<const MappedFile> file_;
  WeightsLayout layout_;
};

}  // namespace oncelook::darknet
