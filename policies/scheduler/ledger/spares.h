#pragma once

#include <memory>
#include <vector>

namespace heddle::engine {

// A pool of used objects, kept to reuse their memory. They come and go in bursts that are too large
// for malloc's own cache.
template <class Object>
class Spares {
 public:
  // A new object, in a spare one's memory if there is one.
  template <class... Arguments>
  std::unique_ptr<Object> take(Arguments&&... arguments) {
    if (kept_.empty()) return std::make_unique<Object>(std::forward<Arguments>(arguments)...);
    std::unique_ptr<Object> object = std::move(kept_.back());
    kept_.pop_back();
    std::destroy_at(object.get());
    std::construct_at(object.get(), std::forward<Arguments>(arguments)...);
    return object;
  }
  void keep(std::unique_ptr<Object> object) {
    if (std::ssize(kept_) < kMostKept) kept_.push_back(std::move(object));
  }

 private:
#ifdef __SANITIZE_ADDRESS__
  static constexpr ptrdiff_t kMostKept = 0;  // Reuse would hide a use after free.
#else
  static constexpr ptrdiff_t kMostKept = (1 << 20) / sizeof(Object);
#endif

  std::vector<std::unique_ptr<Object>> kept_;
};

}  // namespace heddle::engine
