#pragma once

// A SYCL queue as a Runnel device. Pooling, staging and the copies to and from the CPU come with `Accelerator`.

#include <runnel/devices/accelerator.hpp>

#include <sycl/sycl.hpp>

#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <string_view>

class SyclStream final : public runnel::Stream {
 public:
  explicit SyclStream(const sycl::device& device) : queue(device, &throw_first, sycl::property::queue::in_order()) {}

  void* allocate(Memory kind, std::size_t bytes) override {
    constexpr std::size_t alignment = 256;
    if (bytes > queue.get_device().get_info<sycl::info::device::max_mem_alloc_size>()) return nullptr;
    return sycl::aligned_alloc(alignment, bytes, queue,
                               kind == Memory::device ? sycl::usm::alloc::device : sycl::usm::alloc::host);
  }
  void deallocate(Memory /*kind*/, void* block, std::size_t /*bytes*/) noexcept override { sycl::free(block, queue); }

  void copy(const void* from, void* to, std::size_t bytes) override { queue.memcpy(to, from, bytes); }
  void clear(void* to, std::size_t bytes) override { queue.memset(to, 0, bytes); }

  Mark mark() override {
    pending_.push_back(queue.single_task([] {}));
    return finished_ + pending_.size();
  }
  void finish(Mark mark) override {
    for (; finished_ < mark; ++finished_, pending_.pop_front()) pending_.front().wait();
    queue.throw_asynchronous();
  }

  sycl::queue queue;

 private:
  static void throw_first(const sycl::exception_list& errors) {
    try {
      if (errors.size() > 0) std::rethrow_exception(*errors.begin());
    } catch (const sycl::exception& error) {
      runnel::fail(runnel::Code::internal, "SYCL: {}", error.what());
    }
  }

  std::deque<sycl::event> pending_;  // of the marks after `finished_`
  Mark finished_ = 0;
};

struct SyclDevice : runnel::Accelerator {
  static constexpr std::string_view type = "SYCL";

  explicit SyclDevice(const sycl::device& device) : Accelerator(std::make_unique<SyclStream>(device)) {}
};
