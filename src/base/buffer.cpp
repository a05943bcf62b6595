#include "base/buffer.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"

namespace oncelook {

Buffer::Buffer(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t alignment = bytes >= kHugePage / 4 ? kHugePage : kCacheLine;
  size_ = round_up(std::max<size_t>(bytes, 1), alignment);
  data_.reset(static_cast<std::byte*>(std::aligned_alloc(alignment, size_)));
  if (data_ == nullptr) {
    fail(ErrorCode::too_large,
         "There is no memory for another {} MB. Try a smaller input size or fewer threads.",
         size_ >> 20);
  }
  if (alignment == kHugePage) madvise(data_.get(), size_, MADV_HUGEPAGE);
}

std::byte* Arena::allocate(size_t bytes) {
  // What is never handed out is never touched, and so takes no memory.
  constexpr size_t kLeastBuffer = size_t{64} << 20;
  bytes = round_up(bytes, kCacheLine);
  if (buffers_.empty() || used_ + bytes > buffers_.back().size()) {
    buffers_.emplace_back(std::max(bytes, kLeastBuffer));
    used_ = 0;
  }
  used_ += bytes;
  return buffers_.back().data() + used_ - bytes;
}

}  // namespace oncelook
