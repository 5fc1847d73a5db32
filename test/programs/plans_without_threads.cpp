// Loads, builds, infers, folds, prepares and runs in the folder of the first example, with a pool of one thread at
// hand.

#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

int main() {
  using namespace runnel;
  const Model model = load_model("model");
  const Model saved = load_model(RUNNEL_EXAMPLES "/fashion/model");
  if (ShapeRefiner(model.graph(), {{"x", {8, 32}}}).shape("y") != PartialShape{8, 16}) return 1;

  Graph large;
  large.add({"a", "Const", {}, {{"value", Tensor(DType::float32, {512, 512})}}});
  large.add({"product", "MatMul", {"a", "a"}});
  if (!ShapeRefiner(large).constant("product")) return 1;

  GraphBuilder g(saved);
  const Value step =
      minimize(g.call({}, {saved.default_signature()->outputs[0].key})[0] * g.variable("scale", 1.0), Adam{});
  const Value images = g.tensor(saved.default_signature()->inputs[0].key);
  Session(g.model()).run({{images, Tensor(DType::float32, {1, 28, 28, 1})}}, {}, {step});

  ThreadPool pool(1);
  const Session session(model, ThreadPoolCpu(pool), ParallelExecutor(pool));
  const Tensor x = read_npy("x.npy");
  Tensor y;
  session.prepare({.feeds = {{"x", {up_to(8), 32}}}, .fetches = {"y"}}).run({x}, {y});
  write_npy("y.npy", y);
  Session(Model(large)).run({}, {"product"});
  Session(saved).run(Tensor(DType::float32, {1, 28, 28, 1}));
}
