#pragma once

// What the manual's code takes for granted.

#include <runnel/builder.hpp>
#include <runnel/cuda/gpu.hpp>
#include <runnel/data.hpp>
#include <runnel/kernels.hpp>
#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <boost/asio/io_context.hpp>

#include <array>
#include <chrono>
#include <string>
#include <vector>

using namespace runnel;
using namespace std::chrono_literals;

namespace context {

extern const Model model;
extern Session<> session, first, second;
extern ThreadPool pool;
extern cuda::Gpu gpu;
extern GraphBuilder g;
extern Value loss;
extern Tensor a, b, t, x, image, images, labels;
extern std::vector<Feed> feeds;
extern std::vector<std::string> fetches;
extern std::vector<float> samples, block, left, right;
extern std::string bytes, graph_bytes, index_bytes, data_bytes, vocabulary;
extern std::int64_t seed, steps_done;
extern CallSpec spec_a, spec_b;
extern std::stop_source source;
extern void* device_pointer;
extern data::Dataset<Tensor, Tensor> batches;

struct MyStream : Stream {
  void scale(const float* from, float factor, float* to, Index size);
};

Tensor decide(const Tensor& tensor);
Tensor decode(const std::string& file);
std::vector<Feed> batch(std::int64_t step);
void post_to_my_pool(Task task);
void train(const Tensor& inputs, const Tensor& targets);
void use(const auto&... /*values*/) {}

}  // namespace context

using namespace context;
