// Operators on text.

#include "Indices.h"
#include "Numerics.h"
#include "OperatorTable.h"
#include "Selection.h"

#include <re2/re2.h>

using namespace mlir;
using namespace mlir::onnx_lite;

static Results importConcat(Node &node) {
  Tensor lhs = node.input(0), rhs = node.input(1);
  Shape shape = broadcastShapes(node.builder(), lhs.shape(), rhs.shape());
  lhs = lhs.broadcastTo(shape);
  return node.builder().call("string_concat", {lhs, rhs.broadcastTo(shape)},
                             shapedLike(lhs, DType::String));
}

static Results importSplit(Node &node) {
  OpBuilder &ops = node.builder().ops();
  Tensor x = node.input(0);
  check(x.rank() < kMaxRank, "the input's rank is too high");
  ResultType pieces = shapedLike(x, DType::String);
  pieces.shape.emplace_back();
  return node.builder().call(
      "string_split", x, {pieces, shapedLike(x, DType::I64)},
      {{"delimiter", ops.getStringAttr(node.attr<StringRef>("delimiter", ""))},
       {"maxsplit",
        ops.getI64IntegerAttr(node.attr<int64_t>("maxsplit", -1))}});
}

static Results importRegexFullMatch(Node &node) {
  auto pattern = node.attr<StringRef>("pattern", "");
  if (RE2 regex(pattern.str(), RE2::Quiet); !regex.ok())
    refuse("the pattern is invalid: {0}", regex.error());
  Tensor x = node.input(0);
  return node.builder().call(
      "regex_full_match", x, shapedLike(x, DType::Bool),
      {{"pattern", node.builder().ops().getStringAttr(pattern)}});
}

static Tensor changeCase(const Tensor &x, bool isUpper) {
  return x.builder().call(
      "change_case", x, shapedLike(x, DType::String),
      {{"upper", x.builder().ops().getBoolAttr(isUpper)}})[0];
}

static Results importNormalizer(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  check(x.rank() == 1 || x.rank() == 2, "the input has rank {0}", x.rank());
  Tensor words = x.rank() == 2 ? x.squeeze({0}) : x;
  // These languages map the letter i differently from all others.
  auto locale = node.attr<StringRef>("locale", "");
  if (locale.starts_with("tr") || locale.starts_with("az"))
    refuse("the locale \"{0}\" is not supported", locale);
  bool isExact = node.attr<bool>("is_case_sensitive");
  if (Strings list = node.attr<Strings>("stopwords", {}); !list.empty()) {
    auto fold = [&](const Tensor &text) {
      return isExact ? text : changeCase(text, /*isUpper=*/false);
    };
    words = compress(words, 0,
                     equal(findKeys(fold(words), fold(builder.strings(list))),
                           std::ssize(list)));
  }
  StringRef action =
      node.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  if (action != "NONE")
    words = changeCase(words, action == "UPPER");
  // Where nothing is left, the result is one empty string.
  words = padAxis(words, 0, 0, maxOf(1 - words.dim(0), 0), 0);
  return x.rank() == 2 ? words.unsqueeze({0}) : words;
}

namespace {
/// The n-grams to count, as a trie over the positions of tokens in their pool.
struct Trie {
  /// `tokens` has, for each entry of the pool, the last entry that equals it.
  Trie(Node &node, ArrayRef<int64_t> tokens);

  /// State 0 is the root, and edge `i` leads to state `i + 1`. An edge's key is
  /// `state * radix + token`.
  int64_t radix;
  Ints edges;
  /// For each edge, and then for none, the result's column or -1.
  Ints columns;
  int64_t longest = 0;
};
} // namespace

Trie::Trie(Node &node, ArrayRef<int64_t> tokens)
    : radix(std::ssize(tokens) + 1) {
  Ints starts = node.attr<Ints>("ngram_counts");
  starts.push_back(std::ssize(tokens));
  Ints indexes = node.attr<Ints>("ngram_indexes");
  DenseMap<int64_t, int64_t> states;
  size_t gram = 0;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    int64_t start = starts[n - 1], end = starts[n];
    if (start < 0 || end < start || end > starts.back() || (end - start) % n)
      refuse("ngram_counts does not divide the pool into n-grams");
    for (; start < end; start += n, ++gram) {
      if (gram == indexes.size() || indexes[gram] < 0)
        refuse("ngram_indexes has no column for n-gram {0}", gram);
      int64_t state = 0;
      for (int64_t token : tokens.slice(start, n)) {
        auto [entry, isNew] =
            states.try_emplace(state * radix + token, edges.size() + 1);
        if (isNew) {
          edges.push_back(entry->first);
          columns.push_back(-1);
        }
        state = entry->second;
      }
      columns[state - 1] = indexes[gram];
      longest = n;
    }
  }
  columns.push_back(-1);
}

template <typename T>
static Ints findLastEquals(const SmallVector<T> &pool) {
  std::map<T, int64_t> last;
  for (auto [index, token] : llvm::enumerate(pool))
    last[token] = static_cast<int64_t>(index);
  return llvm::map_to_vector(pool, [&](const T &token) { return last[token]; });
}

static Results importTfIdfVectorizer(Node &node) {
  GraphBuilder &builder = node.builder();
  Tensor x = node.input(0);
  check(x.rank() == 1 || x.rank() == 2, "the input has rank {0}", x.rank());
  bool isText = x.type() == DType::String;
  StringRef poolName = isText ? "pool_strings" : "pool_int64s";
  Tensor tokens = findKeys(x.rank() == 1 ? x.unsqueeze({0}) : x,
                           node.attr<Tensor>(poolName));
  Trie trie(node, isText ? findLastEquals(node.attr<Strings>(poolName))
                         : findLastEquals(node.attr<Ints>(poolName)));
  auto shortest = node.attr<int64_t>("min_gram_length");
  int64_t longest =
      std::min(node.attr<int64_t>("max_gram_length"), trie.longest);
  Tensor edges = builder.ints(trie.edges), columns = builder.ints(trie.columns);
  Dim length = tokens.dim(1);
  Ints indexes = node.attr<Ints>("ngram_indexes");
  int64_t width = indexes.empty() ? 0 : *llvm::max_element(indexes) + 1;

  auto count = [&](const Tensor &counts, const Tensor &edge) {
    return scatter(counts, {int64_t{0}, take(columns, 0, edge)},
                   builder.full(edge.shape(), DType::F32, 1), Combiner::Sum);
  };
  Tensor first = findKeys(tokens, edges);
  Tensor counts = builder.full({tokens.dim(0), width}, DType::F32, 0);
  if (shortest <= 1 && longest >= 1)
    counts = count(counts, first);
  auto countWithGap = [&](const Dim &skip, ArrayRef<Tensor> carried) {
    Tensor total = carried[0], edge = first;
    for (int64_t n = 2; n <= longest; ++n) {
      Dim shift = minOf((n - 1) * (skip + 1), length);
      Tensor next = padAxis(tokens, 1, -shift, shift, trie.radix - 1);
      edge = findKeys((edge + 1) * trie.radix + next, edges);
      total = n >= shortest ? count(total, edge) : total;
    }
    return Tensors{total};
  };
  Dim skips =
      minOf(length, std::max<int64_t>(node.attr<int64_t>("max_skip_count"), 0));
  counts = builder.forLoop(skips + 1, counts, countWithGap)[0];

  StringRef mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == "IDF")
    counts = minimum(counts, 1);
  if (auto weights = node.findAttr<Tensor>("weights"); weights && mode != "TF")
    counts = counts * scatter(builder.full({width}, DType::F32, 0),
                              {builder.ints(indexes)},
                              builder.requireShape(
                                  *weights, {std::ssize(indexes)}, "weights"));
  return x.rank() == 1 ? counts.squeeze({0}) : counts;
}

static void addOperators(OperatorTable &table) {
  table.add("StringConcat", 20, importConcat);
  table.add("StringSplit", 20, importSplit);
  table.add("RegexFullMatch", 20, importRegexFullMatch);
  table.add("StringNormalizer", 10, importNormalizer);
  table.add("TfIdfVectorizer", 9, importTfIdfVectorizer);
}

static const OperatorFamily family(addOperators);
