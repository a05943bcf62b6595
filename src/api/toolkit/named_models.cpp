#include "oncelook/named_models.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

#include "api/toolkit/download.h"
#include "base/error.h"
#include "base/files.h"
#include "oncelook/results.h"

namespace oncelook {
namespace {

constexpr int64_t kMaxDownloadBytes = int64_t{1} << 30;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// The digest of `bytes` by the method of `expected`, in the same notation.
std::string digest_like(const std::string& expected, std::string_view bytes) {
  const std::string method = expected.substr(0, expected.find(':'));
  unsigned char digest[EVP_MAX_MD_SIZE];
  size_t size = 0;
  if (EVP_Q_digest(nullptr, method.c_str(), nullptr, bytes.data(), bytes.size(), digest, &size) !=
      1) {
    fail(ErrorCode::unsupported, "OpenSSL cannot compute a {} digest", method);
  }
  return fmt::format("{}:{:02x}", method, fmt::join(digest, digest + size, ""));
}

std::string address_of(const RemoteFile& file) {
  const std::string mirror = environment("ONCELOOK_MIRROR");
  if (mirror.empty()) return file.address;
  return mirror + (mirror.ends_with('/') ? "" : "/") + file.file_name();
}

// A mirror's address may carry a password, which does not belong in logs.
std::string without_password(std::string address) {
  const size_t scheme = address.find("://");
  const size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  const size_t at = address.rfind('@', address.find('/', host));
  return at != std::string::npos && at >= host ? address.erase(host, at + 1 - host) : address;
}

bool has_cached(const RemoteFile& file) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(cache_folder() / file.file_name(), unknown);
}

// In memory until it is checked, so that an interrupted download leaves nothing behind.
std::string download_checked(const RemoteFile& file, const DownloadProgress& progress) {
  const std::string address = address_of(file);
  const std::string shown = without_password(address);
  std::string bytes;
  if (progress) progress(shown, 0, 0);
  download(address, [&](std::string_view block, int64_t total) {
    if (std::max(total, std::ssize(bytes)) > kMaxDownloadBytes) {
      fail(ErrorCode::too_large, "it is longer than the limit of {} bytes", kMaxDownloadBytes);
    }
    bytes.reserve(total);
    bytes += block;
    if (progress) progress(shown, std::ssize(bytes), total);
  });
  const std::string found = digest_like(file.digest, bytes);
  if (found != file.digest) {
    fail(ErrorCode::network, "the digest must be {}, but the {} bytes that came have {}",
         file.digest, bytes.size(), found);
  }
  return bytes;
}

std::string manual_download_steps(const NamedModel& model) {
  std::string steps;
  for (const RemoteFile& file : model.files) {
    if (has_cached(file)) continue;
    steps += fmt::format("\n  {}\n    as {}", file.address,
                         (cache_folder() / file.file_name()).string());
  }
  return steps;
}

}  // namespace

std::filesystem::path cache_folder() {
  using std::filesystem::path;
  if (path folder = environment("ONCELOOK_CACHE"); !folder.empty()) return folder;
  if (path root = environment("XDG_CACHE_HOME"); root.is_absolute()) return root / "oncelook";
  if (path home = environment("HOME"); !home.empty()) return home / ".cache/oncelook";
  fail(ErrorCode::io, "HOME is not set. Set ONCELOOK_CACHE to a folder for downloaded models.");
}

bool is_cached(const NamedModel& model) {
  return std::ranges::all_of(model.files, has_cached);
}

std::filesystem::path fetch_model(const NamedModel& model, const DownloadProgress& progress) {
  for (const RemoteFile& file : model.files) {
    if (has_cached(file)) continue;
    make_folder(cache_folder());
    std::string bytes;
    try {
      bytes = download_checked(file, progress);
    } catch (const Error& error) {
      fail(ErrorCode::network,
           "Cannot download {}: {}.\nTry again, set ONCELOOK_MIRROR, or save by other means{}",
           without_password(address_of(file)), error.what(), manual_download_steps(model));
    }
    write_file(cache_folder() / file.file_name(), bytes);
  }
  return cache_folder() / model.files.at(0).file_name();
}

std::filesystem::path resolve_model(const std::string& model, const DownloadProgress& progress) {
  std::error_code unknown;
  if (std::filesystem::is_regular_file(model, unknown)) return model;
  std::vector<std::string_view> names;
  for (const NamedModel& named : named_models()) {
    if (named.name == model) return fetch_model(named, progress);
    names.push_back(named.name);
  }
  std::filesystem::path path = model;
  if (path.has_parent_path() || path.has_extension() || std::filesystem::exists(path, unknown)) {
    return path;
  }
  fail(ErrorCode::bad_model,
       "{}: there is no such file or named model. Give a .cfg, .weights or .onnx file, or one of "
       "{}.",
       model, fmt::join(names, ", "));
}

}  // namespace oncelook
