// Fourier transforms at lengths too long for the recorded cases, and complex tensors at a program's edges.
#include <complex>
#include <numbers>

#include "program_builder.h"
#include "ptec/support/npy.h"
#include "running.h"
#include "testing.h"

namespace ptec {
namespace {

using Spectrum = std::vector<std::complex<double>>;

/// The transform of each row, term by term.
OwnedTensor transformedByDefinition(const OwnedTensor& rows, int64_t outputs) {
  int64_t length = rows.sizes[1];
  Spectrum signal(rows.sizes.product());
  convertElements(rows.dtype, rows.data.data(), 1, DType::C128, signal.data(), std::ssize(signal));
  Spectrum roots, spectrum(rows.sizes[0] * outputs);
  for (int64_t i = 0; i < length; ++i)
    roots.push_back(std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length)));
  for (int64_t at = 0; at < std::ssize(spectrum); ++at) {
    for (int64_t i = 0; i < length; ++i)
      spectrum[at] += signal[at / outputs * length + i] * roots[at % outputs * i % length];
  }
  Buffer narrow(byteCount(DType::C64, {std::ssize(spectrum)}));
  convertElements(DType::C128, spectrum.data(), 1, DType::C64, narrow.data(), std::ssize(spectrum));
  return {DType::C64, {rows.sizes[0], outputs}, std::move(narrow)};
}

void checkTransforms(int64_t rows, std::string_view size, std::initializer_list<int64_t> lengths) {
  CAPTURE(size);
  Method method = parseMethod(format(R"(symbol n in [1..600]
    graph(%x: f32[{1}, {0}]) {{
      %re, %im = complex::fft_rfft([%x])
      %back = complex::fft_irfft([%re, %im], [{0}])
      %pairs = aten::stack([%re, %im], -1)
      %z = aten::view_as_complex_copy(%pairs)
      return %z, %back
    }})",
                                     size, rows));
  ConvertOptions options;
  options.requireStock = true;
  SourcePtr program = programOf(method, options);
  Calls calls, expected;
  for (int64_t length : lengths) {
    OwnedTensor x = randomTensor({rows, length}, length);
    calls.push_back({x});
    expected.push_back({transformedByDefinition(x, length / 2 + 1), x});
  }
  checkClose(runSession(Session(program, {.threads = 2}), calls), expected);
  checkClose(runSession(Session(program, {.kernels = &kernelsForStockForms()}), calls), expected);
}

TEST_CASE("the kernel and the stock form transform any length") {
  for (int64_t length : {1, 2, 97, 521, 600, 1042}) checkTransforms(1, format("{}", length), {length});
  checkTransforms(2, "n", {600, 1, 2, 307});
}

TEST_CASE("rows that are transformed together need not fill their vectors") {
  for (int64_t rows : {3, 5, 11}) checkTransforms(rows, "211", {211});
}

TEST_CASE("a long transform adds little to the file") {
  Method method = parseMethod("graph(%x: f32[1048576]) { %re, %im = complex::fft_rfft([%x]); return %re, %im }");
  CHECK(programOf(method, {})->size() < 2 << 20);
}

TEST_CASE("the CPU engine splits and interleaves pairs") {
  Method method = parseMethod(R"(symbol n in [1..40]
    graph(%x: f32[n, 3, 2]) {
      %re = aten::slice.Tensor(%x, 2, 0, 1)
      %im = aten::slice.Tensor(%x, 2, 1, 2)
      %product = aten::mul.Tensor(%re, %im)
      %pairs = aten::cat([%im, %product], 2)
      %corner = aten::slice.Tensor(%pairs, 1, 1, 3)
      return %pairs, %corner
    })");
  Dice dice(1);
  Calls calls = randomCalls(method, dice, 3);
  Session session(programOf(method, {}));
  StepNames steps;
  session.run("forward", viewsOf(calls[0]), &steps);
  CHECK(std::ranges::count(steps.names, "Interleave") == 1);
  checkClose(runSession(std::move(session), calls), interpret(method, calls));
}

TEST_CASE("operators that do not know complex tensors refuse them") {
  for (std::string_view op : {"exp", "conj", "isreal"}) {
    std::string text = format("graph(%z: c64[2]) {{ %y = aten::{}(%z); return %y }}", op);
    CHECK(errorOf([&] { programOf(parseMethod(text), {}); }) == doctest::Contains("cannot take or give c64[2]"));
  }
  ProgramBuilder b;
  int z = b.tensor(DType::C64, {2});
  int y = b.tensor(DType::C64, {2});
  b.call("aten::neg.out", {z, y, y});
  Port port{"z", {DType::C64, {2}}};
  b.method({"forward", {port}, {port}}, {z}, {y});
  CHECK(errorOf([&] { Session{b.finish()}; }) == doctest::Contains("no aten::neg.out for complex tensors"));
}

TEST_CASE("a complex128 array is read from .npy, and narrowed for an input of complex64") {
  Spectrum values{{1, -2}, {0.5, 3}};
  MemorySink file;
  writeNpy({DType::C128, {2}, values.data()}, file);
  OwnedTensor read = readNpy(*memorySource("z.npy", Buffer::copyOf(file.bytes())));
  OwnedTensor adapted = adaptInput({"z", {DType::C64, {2}}}, read);
  CHECK(toString(adapted.view()) == "complex64[2]");
  CHECK(doublesOf(adapted.view()) == std::vector<double>{1, -2, 0.5, 3});
}

}  // namespace
}  // namespace ptec
