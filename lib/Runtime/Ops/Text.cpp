// The runtime functions that make, convert, join and split strings.

#include "Function.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

using namespace onnx_lite::runtime;

/// Makes the result's elements from each position in the first input.
template <typename T = String>
static void mapElements(Call &call, auto compute) {
  const Value &x = call.input(0);
  T *result = call.allocate<T>(0, call.node.outputs[0].type, getShape(x));
  for (int64_t i = 0, size = getSize(x); i < size; ++i)
    result[i] = compute(i);
}

/// (ends, bytes) -> the strings that end at those offsets.
ONNX_LITE_FUNCTION(strings_from_bytes) {
  const auto *ends = getData<int64_t>(call.input(0));
  mapElements(call, [&](int64_t i) {
    int64_t start = i ? ends[i - 1] : 0;
    if (ends[i] < start || ends[i] > getSize(call.input(1)))
      call.fail("string %ld does not lie within the bytes", i);
    return call.intern(getData<char>(call.input(1)) + start, ends[i] - start);
  });
}

/// Runs `body` in the C locale, whatever the host has chosen. That locale is
/// static, so it needs no freeing.
static auto withPlainNumbers(auto body) {
  locale_t old = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
  auto result = body();
  uselocale(old);
  return result;
}

/// The shortest text that reads back as `number`.
template <typename T>
static int printFloat(char (&text)[32], T number) {
  if (!isfinite(number))
    return snprintf(text, sizeof text, "%s",
                    isnan(number) ? "NaN" : (number < 0 ? "-INF" : "INF"));
  return withPlainNumbers([&] {
    for (int digits = sizeof(T) == 4 ? 6 : 15;; ++digits) {
      int length = snprintf(text, sizeof text, "%.*g", digits, double{number});
      if (static_cast<T>(strtod(text, nullptr)) == number)
        return length;
    }
  });
}

ONNX_LITE_FUNCTION(to_string) {
  const Value &x = call.input(0);
  mapElements(call, [&](int64_t i) {
    char text[32];
    switch (x.type) {
    case ONNX_LITE_FLOAT:
      return call.intern(text, printFloat(text, getData<float>(x)[i]));
    case ONNX_LITE_DOUBLE:
      return call.intern(text, printFloat(text, getData<double>(x)[i]));
    default:
      return call.intern(text,
                         snprintf(text, sizeof text,
                                  x.type == ONNX_LITE_INT64 ? "%ld" : "%lu",
                                  getData<int64_t>(x)[i]));
    }
  });
}

template <typename T>
static void parseAll(Call &call, auto parse) {
  mapElements<T>(call, [&](int64_t i) {
    String string = getData<String>(call.input(0))[i];
    const char *text = getData(string);
    char *end = nullptr;
    T number = withPlainNumbers([&] { return parse(text, &end); });
    while (end != text && isspace(*end))
      ++end;
    if (end == text || end != text + getSize(string))
      call.fail("\"%s\" is not a number of the wanted type", text);
    return number;
  });
}

/// Digits keep all their precision, and other numbers round toward zero.
template <typename T>
static T parseInteger(const char *text, char **end) {
  constexpr bool kIsSigned = T(-1) < 0;
  errno = 0;
  T number = kIsSigned ? strtoll(text, end, 10) : strtoull(text, end, 10);
  if (**end != '.' && **end != 'e' && **end != 'E') {
    *end = errno ? const_cast<char *>(text) : *end;
    return number;
  }
  double real = strtod(text, end);
  if (fabs(real) < 0x1p63)
    return static_cast<int64_t>(real);
  if (!kIsSigned && real > 0 && real < 0x1p64)
    return static_cast<T>(real);
  *end = const_cast<char *>(text);
  return 0;
}

ONNX_LITE_FUNCTION(from_string) {
  switch (call.node.outputs[0].type) {
  case ONNX_LITE_FLOAT:
    return parseAll<float>(call, strtof);
  case ONNX_LITE_DOUBLE:
    return parseAll<double>(call, strtod);
  case ONNX_LITE_INT64:
    return parseAll<int64_t>(call, parseInteger<int64_t>);
  default:
    return parseAll<uint64_t>(call, parseInteger<uint64_t>);
  }
}

static int64_t getLongest(const Value &strings) {
  int64_t longest = 0;
  for (String string :
       Span<const String>{getData<String>(strings), getSize(strings)})
    longest = max(longest, getSize(string));
  return longest;
}

/// (lhs, rhs), of one shape.
ONNX_LITE_FUNCTION(string_concat) {
  char *text = call.temporary<char>(getLongest(call.input(0)) +
                                    getLongest(call.input(1)));
  mapElements(call, [&](int64_t i) {
    int64_t size = 0;
    for (const Value &part : Span<const Value>{call.inputs, 2}) {
      String string = getData<String>(part)[i];
      memcpy(text + size, getData(string), getSize(string));
      size += getSize(string);
    }
    return call.intern(text, size);
  });
}

/// Calls `visit` with each piece of `string`, as Python's `split` finds them.
static void split(String string, String delimiter, int64_t splits, auto visit) {
  const char *at = getData(string), *end = at + getSize(string);
  auto isSpace = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  for (;; --splits) {
    const char *stop = at;
    if (getSize(delimiter) != 0) {
      stop = static_cast<const char *>(
          memmem(at, end - at, delimiter->data, delimiter->size));
    } else {
      while (at != end && isSpace(*at))
        stop = ++at;
      if (at == end)
        return;
      while (stop != end && !isSpace(*stop))
        ++stop;
    }
    if (!stop || splits == 0)
      return visit(at, end - at);
    visit(at, stop - at);
    at = stop + getSize(delimiter);
  }
}

/// (strings) {delimiter, maxsplit} -> the pieces, and their numbers.
ONNX_LITE_FUNCTION(string_split) {
  Value x = call.input(0);
  Span<const String> strings{getData<String>(x), getSize(x)};
  String delimiter = call.getString("delimiter");
  int64_t splits = call.getInt("maxsplit", -1), most = 0;
  auto *counts = call.allocate<int64_t>(1, ONNX_LITE_INT64, getShape(x));
  for (String string : strings) {
    *counts = 0;
    split(string, delimiter, splits, [&](const char *, int64_t) { ++*counts; });
    most = max(most, *counts++);
  }
  x.shape[x.rank++] = most;
  auto *row = call.allocate<String>(0, x.type, getShape(x));
  memset(static_cast<void *>(row), 0, getBytes(x));
  for (String string : strings) {
    String *piece = row;
    split(string, delimiter, splits, [&](const char *data, int64_t size) {
      *piece++ = call.intern(data, size);
    });
    row += most;
  }
}

/// Decodes the UTF-8 character at `at`. A stray byte gives 0, and length 1.
static wint_t decode(const char *at, const char *end, int &length) {
  auto lead = static_cast<uint8_t>(*at);
  int wanted = lead < 0x80 ? 1 : __builtin_clz(~(uint32_t{lead} << 24));
  length = 1;
  if (wanted > 4 || wanted > end - at || (lead & 0xc0) == 0x80)
    return 0;
  wint_t code = wanted == 1 ? lead : lead & (0x7f >> wanted);
  for (int i = 1; i < wanted; ++i) {
    if ((at[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (at[i] & 0x3f);
  }
  length = wanted;
  return code;
}

static char *encode(char *to, wint_t code) {
  int rest = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *to++ = static_cast<char>(rest ? 0xff80 >> rest | code >> 6 * rest : code);
  while (rest-- > 0)
    *to++ = static_cast<char>(0x80 | (code >> 6 * rest & 0x3f));
  return to;
}

/// (strings) {upper}, by Unicode's simple case mappings.
ONNX_LITE_FUNCTION(change_case) {
  const Value &x = call.input(0);
  int64_t count = getSize(x), room = 0;
  for (String string : Span<const String>{getData<String>(x), count})
    room += 2 * getSize(string);
  char *text = call.temporary<char>(room);
  auto **ends = call.temporary<char *>(count);
  auto *change = call.getInt("upper") ? towupper_l : towlower_l;
  // Nothing fails while the locale is held.
  locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (!unicode)
    call.fail("the C library lacks the locale C.UTF-8");
  char *to = text;
  for (int64_t i = 0; i < count; ends[i++] = to) {
    String string = getData<String>(x)[i];
    const char *at = getData(string), *end = at + getSize(string);
    for (int length = 0; at != end; at += length) {
      if (wint_t code = decode(at, end, length))
        to = encode(to, change(code, unicode));
      else
        *to++ = *at;
    }
  }
  freelocale(unicode);
  mapElements(call, [&](int64_t i) {
    char *start = i ? ends[i - 1] : text;
    return call.intern(start, ends[i] - start);
  });
}
