// What the recordings cannot show: very long input, and where Runnel refuses what TensorFlow does.

#include "support/checks.hpp"
#include "support/graphs.hpp"

#include <runnel/runnel.hpp>

#include <string>

namespace runnel::test {
namespace {

Tensor run_on_text(const std::string& op, const std::string& text, const Attributes& attributes) {
  const Session session(
      Model(graph_of({placeholder("text", {}, DType::string), {"result", op, {"text"}, attributes}})));
  return session.run({{"text", Tensor::scalar(text)}}, {"result"})[0];
}

bool matches(const std::string& text, const std::string& pattern) {
  return run_on_text("StaticRegexFullMatch", text, {{"pattern", pattern}}).item<bool>();
}

TEST_CASE("Regular expressions neither recurse nor backtrack on long text") {
  const std::string text(300'000, 'a');
  CHECK(matches(text, "(a|b)*"));
  CHECK_FALSE(matches(text, "(a*)*b"));
  CHECK_FALSE(matches(text, "(a|aa)+b"));
  const Tensor replaced = run_on_text("StaticRegexReplace", text, {{"pattern", "(a)a"}, {"rewrite", "\\1"}});
  CHECK(replaced.item<std::string>() == std::string(150'000, 'a'));
}

TEST_CASE("Regular expressions that are too large or not implemented are refused") {
  check_error([] { matches("a", std::string(10'000, '(')); }, Code::invalid_argument, {"nested"});
  check_error([] { matches("a", std::string(20'000, 'a')); }, Code::resource_exhausted, {"16384 bytes"});
  check_error([] { matches("a", "((a{1000}){1000}){1000}"); }, Code::invalid_argument, {"too large"});
  check_error([] { matches("a", "\\p{Greek}"); }, Code::unimplemented, {"Greek"});
  check_error([] { run_on_text("StaticRegexReplace", "a", {{"pattern", "a"}, {"rewrite", "\\n"}}); },
              Code::invalid_argument, {"rewrite", "backslash"});
}

TEST_CASE("A model may not print to a file") {
  const Session session(Model(graph_of({constant("text", Tensor::scalar<std::string>("a")),
                                        {"print", "PrintV2", {"text"}, {{"output_stream", "file://log.txt"}}}})));
  check_error([&] { session.run({}, {}, {"print"}); }, Code::permission_denied, {"log.txt"});
}

}  // namespace
}  // namespace runnel::test
