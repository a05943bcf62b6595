#include "api/toolkit/download.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "base/error.h"

namespace oncelook {
namespace {

constexpr long kConnectSeconds = 20;
constexpr long kStallSeconds = 60;

// libcurl brings some thirty libraries with it. Linked in, they would slow every start of the
// program for the sake of one download.
class Curl {
  void* library_ = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);

  template <typename Function>
  Function* find(const char* name) const {
    void* function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    if (function == nullptr) fail(ErrorCode::network, "libcurl is not installed");
    return reinterpret_cast<Function*>(function);
  }

 public:
  decltype(curl_easy_init)* init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(curl_easy_cleanup)* cleanup = find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(curl_easy_setopt)* set = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_getinfo)* get = find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(curl_easy_perform)* perform = find<decltype(curl_easy_perform)>("curl_easy_perform");
};

}  // namespace

void download(const std::string& address,
              FunctionRef<void(std::string_view block, int64_t total)> receive) {
  static const Curl curl;
  char cause[CURL_ERROR_SIZE] = "libcurl failed";
  const std::unique_ptr<CURL, decltype(curl.cleanup)> owner(curl.init(), curl.cleanup);
  CURL* transfer = owner.get();

  std::exception_ptr failure;
  auto on_block = [&](std::string_view block) {
    curl_off_t total = 0;
    curl.get(transfer, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    try {
      receive(block, std::max<curl_off_t>(total, 0));
    } catch (...) {
      failure = std::current_exception();
    }
    return failure ? 0 : block.size();
  };
  const curl_write_callback write = [](char* bytes, size_t, size_t count, void* target) {
    return (*static_cast<decltype(on_block)*>(target))({bytes, count});
  };
  curl.set(transfer, CURLOPT_URL, address.c_str());
  curl.set(transfer, CURLOPT_PROTOCOLS_STR, "http,https,file");
  curl.set(transfer, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  curl.set(transfer, CURLOPT_FOLLOWLOCATION, 1L);
  curl.set(transfer, CURLOPT_MAXREDIRS, 10L);
  curl.set(transfer, CURLOPT_FAILONERROR, 1L);
  curl.set(transfer, CURLOPT_NOSIGNAL, 1L);
  curl.set(transfer, CURLOPT_USERAGENT, "oncelook");
  curl.set(transfer, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl.set(transfer, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.set(transfer, CURLOPT_LOW_SPEED_TIME, kStallSeconds);
  curl.set(transfer, CURLOPT_ERRORBUFFER, cause);
  curl.set(transfer, CURLOPT_WRITEFUNCTION, write);
  curl.set(transfer, CURLOPT_WRITEDATA, &on_block);
  const CURLcode status = curl.perform(transfer);
  if (failure) std::rethrow_exception(failure);
  if (status != CURLE_OK) throw Error(ErrorCode::network, cause);
}

}  // namespace oncelook
