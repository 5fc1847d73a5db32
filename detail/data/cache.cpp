// The stage that keeps the elements of its input.

#include "rows.hpp"
#include "stage.hpp"

#include <mutex>

namespace runnel::detail {
namespace {

/// What all the cursors of one cache share. It is empty until one of them has seen a whole pass, and then never
/// changes.
class SharedCache {
 public:
  explicit SharedCache(std::optional<CacheFile> its_file) : file(std::move(its_file)) {}

  const HeldElements* whole() const {
    const std::scoped_lock lock(mutex_);
    return whole_.get();
  }

  /// Returns whether this pass is the first, which is the one that stays.
  bool offer(std::unique_ptr<HeldElements> pass) {
    const std::scoped_lock lock(mutex_);
    if (whole_) return false;
    whole_ = std::move(pass);
    return true;
  }

  const std::optional<CacheFile> file;

 private:
  mutable std::mutex mutex_;
  std::unique_ptr<const HeldElements> whole_;
};

/// Each cursor that finds the cache empty collects a pass of its own, so that none waits for another.
class CacheCursor {
 public:
  CacheCursor(const Stage& input, SharedCache& cache, const CursorStart& start)
      : input_(&input), cache_(&cache), start_(start) {
    start_.pass = 0;  // what is kept must not depend on which pass of a repeat comes first
  }

  NextItem operator()(const IteratorContext& context) {
    if (!has_started_) {
      NextItem error = attempt(context, [this] { return start(); });
      has_started_ = true;
      if (error) return error;
    }
    if (whole_ == nullptr) return collect(context);
    if (position_ == whole_->elements.size()) return std::nullopt;
    return DataItem{whole_->elements[position_++]};
  }

 private:
  NextItem start() {
    auto pass = std::make_unique<HeldElements>(start_.scheduler->budget);
    if (cache_->file && cache_->whole() == nullptr) {
      if (std::optional<std::vector<Components>> saved = cache_->file->read(start_.scheduler->budget)) {
        for (Components& element : *saved) pass->add(std::move(element));
        cache_->offer(std::exchange(pass, nullptr));
      }
    }
    whole_ = cache_->whole();
    if (whole_ != nullptr) return std::nullopt;
    cursor_ = input_->open(start_);
    pass_ = std::move(pass);
    return std::nullopt;
  }

  NextItem collect(const IteratorContext& context) {
    NextItem item = cursor_.next(context);
    if (item && item->error) pass_.reset();
    if (!pass_) return item;
    try {
      if (item) item->components = add(std::move(item->components));
      // A consumer that knows the number of elements may never ask for the end.
      if (!item || std::ssize(pass_->elements) == input_->cardinality) finish();
      return item;
    } catch (...) {
      pass_.reset();
      return DataItem{.error = std::current_exception()};
    }
  }

  const Components& add(Components element) {
    // A cache that held a handle could come to own itself.
    for (const Tensor& part : element) {
      if (dtypes::handles.contains(part.dtype()))
        fail(Code::unimplemented, "{} handles cannot be cached", part.dtype());
    }
    pass_->add(std::move(element));
    return pass_->elements.back();
  }

  void finish() {
    if (cache_->offer(std::exchange(pass_, nullptr)) && cache_->file) cache_->file->write(cache_->whole()->elements);
  }

  const Stage* input_;
  SharedCache* cache_;
  CursorStart start_;
  bool has_started_ = false;

  const HeldElements* whole_ = nullptr;
  std::size_t position_ = 0;

  Cursor cursor_;
  std::unique_ptr<HeldElements> pass_;  // null once it is whole, or has had an error
};

}  // namespace

StagePtr cache_stage(const StagePtr& input, std::optional<CacheFile> file) {
  const bool has_file = file.has_value();  // which may hold any number of elements
  const auto make_cursor = [input, cache = std::make_shared<SharedCache>(std::move(file))](const CursorStart& start) {
    return Cursor("cache", CacheCursor(*input, *cache, start));
  };
  return make_stage(input, {input->cardinality, false, make_cursor, has_file});
}

}  // namespace runnel::detail
