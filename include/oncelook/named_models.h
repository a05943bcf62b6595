#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "oncelook/error.h"

namespace oncelook {

struct RemoteFile {
  /// Its last part is the file's name in the cache and on a mirror.
  std::string address;
  /// "sha256:" or "sha1:", then lower-case hexadecimal.
  std::string digest;

  [[nodiscard]] std::string file_name() const { return address.substr(address.rfind('/') + 1); }
};

/// A public model that is downloaded on first use.
struct NamedModel {
  std::string name;
  std::string description;
  /// The first is the one to load.
  std::vector<RemoteFile> files;
};

inline constexpr std::string_view kDefaultModel = "yolov4-tiny";

std::span<const NamedModel> named_models();

/// $ONCELOOK_CACHE, or else oncelook/ in $XDG_CACHE_HOME or ~/.cache.
std::filesystem::path cache_folder();

/// Whether every file of the model is in the cache.
bool is_cached(const NamedModel& model);

/// Reports the bytes received so far. `total` is 0 while it is unknown.
using DownloadProgress =
    std::function<void(const std::string& address, int64_t received, int64_t total)>;

/// Downloads the files that the cache lacks, from $ONCELOOK_MIRROR/FILE if that is set, and returns
/// the path to load. A file enters the cache only whole and with the right digest. Throws Error.
std::filesystem::path fetch_model(const NamedModel& model, const DownloadProgress& progress = {});

/// The file that a user means by `model`: a path as it is, or else a named model, fetched.
std::filesystem::path resolve_model(const std::string& model,
                                    const DownloadProgress& progress = {});

}  // namespace oncelook
