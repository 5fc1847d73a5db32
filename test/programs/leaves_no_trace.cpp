// Loads, runs, trains and saves in a process with odd settings, and checks that they stay. It prints only its faults.

#include <runnel/builder.hpp>
#include <runnel/runnel.hpp>
#include <runnel/train.hpp>

#include <array>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <iostream>
#include <locale>
#include <string>
#include <vector>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace {

using namespace runnel;

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread whenever these are called

/// All of a process that a guest must leave alone.
std::vector<std::string> settings() {
  std::vector<std::string> all = {std::setlocale(LC_ALL, nullptr), std::locale().name(),
                                  std::to_string(std::fegetround()), std::to_string(fegetexcept())};
#ifdef __x86_64__
  constexpr unsigned raised_flags = 0x3f;
  all.push_back(std::to_string(_mm_getcsr() & ~raised_flags));
#endif
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int number = 1; number < 32; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    all.push_back(std::to_string(reinterpret_cast<std::uintptr_t>(action.sa_handler)) + ' ' +
                  std::to_string(sigismember(&blocked, number)));
  }
  return all;
}

// NOLINTEND(concurrency-mt-unsafe)

/// Texts with numbers in them, which a locale could change.
std::string work() {
  const Model text = load_model_from_memory(
      "node { name: 'y' op: 'Const' attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1234.5 } } } }");
  GraphBuilder g(text);
  const Value written = apply_op("AsString", {g.tensor("y")}, {{"precision", Index{2}}});
  const Value read = apply_op("StringToNumber", {written});
  const Value printed = apply_op("PrintV2", {written});
  const Value filter = g.variable("filter", g.glorot_uniform({3, 3, 32, 32}));
  const Value image = g.input("image", DType::float32, {1, 32, 32, 32});
  const Value step =
      minimize(reduce_mean(conv2d(conv2d(image, filter), Tensor(DType::float32, {3, 3, 32, 32}))), Adam{});

  ThreadPool pool(2);
  const Session session(g.model(), ThreadPoolCpu(pool), ParallelExecutor(pool));
  Trace trace;
  const std::vector<Tensor> results = session.run({{image, Tensor(DType::float32, {1, 32, 32, 32})}}, {written, read},
                                                  {step, printed}, {.flush_denormals = true, .trace = &trace});
  write_chrome_trace("trace.json", trace);
  save_checkpoint(session, "saved");
  write_npy("large.npy", Tensor(DType::float32, {12345}));
  std::string outcome =
      to_string(results[0]) + ' ' + to_string(results[1]) + ' ' + to_string(read_npy("large.npy").shape());
  try {
    session.run({{image, Tensor::scalar(0.5F)}}, {}, {step}, {.flush_denormals = true});
  } catch (const Error& error) {
    outcome.append(" ").append(to_string(error.code()));
  }
  return outcome;
}

}  // namespace

int main() {
  std::locale::global(std::locale(""));
  if (std::use_facet<std::numpunct<char>>(std::locale()).decimal_point() != ',')
    std::cout << "the locale has no comma\n";
  std::fesetround(FE_TOWARDZERO);
  static_cast<void>(std::signal(SIGPIPE, [](int /*number*/) {}));

  const std::vector<std::string> before = settings();
  const std::string outcome = work();
  if (outcome != R"("1234.50" 1234.5 [12345] InvalidArgument)") std::cout << "it gave " << outcome << '\n';
  if (settings() != before) std::cout << "a setting has changed\n";
}
