#include "ops/kernels/diagonalize.h"

#include <utility>

#include "support/math.h"
#include "support/vectorized.h"

namespace ptec {
namespace {

constexpr double kRoundoff = 0x1p-52;

/// Divides `x` by a power of two, so that its largest magnitude lies between 1 and 2, and gives that power. Squares
/// then neither overflow nor all vanish. Gives NaN if `x` is not finite.
double scaleToUnit(std::span<double> x) {
  double largest = 0;
  for (double element : x) {
    if (!std::isfinite(element)) return math::kNaN;
    largest = std::max(largest, std::abs(element));
  }
  int exponent = 0;
  std::frexp(largest, &exponent);
  double scale = std::ldexp(1.0, exponent - 1);
  for (double& element : x) element /= scale;
  return scale;
}

/// Finds the reflection I - v * v' that leaves only the first element of `x`. Overwrites `x` with v, and gives that
/// element.
double makeReflector(std::span<double> x) {
  double scale = scaleToUnit(x);
  double first = x[0];
  double rest = innerProduct(x.subspan(1), x.data() + 1);
  if (rest == 0) {
    std::ranges::fill(x, 0);
    return first * scale;
  }
  double length = std::copysign(std::sqrt(first * first + rest), first);
  x[0] += length;
  double factor = 1 / std::sqrt(length * x[0]);
  for (double& element : x) element *= factor;
  return -length * scale;
}

/// Multiplies the rows of `a` from `top` on by I - v * v' from the right, starting at the column `first`.
void reflectFromRight(Matrix a, int64_t top, int64_t first, const double* v) {
  for (int64_t i = top; i < a.rows; ++i) addMultiple(a.row(i, first), -innerProduct(a.row(i, first), v), v);
}

/// Sets `basis` to the first rows of the product of the reflections. Each starts `offset` columns after the diagonal.
void multiplyReflectors(Matrix basis, Matrix reflectors, int64_t offset) {
  std::ranges::fill(basis.all(), 0);
  for (int64_t i = 0; i < basis.rows; ++i) basis(i, i) = 1;
  for (int64_t first = reflectors.rows - 1; first >= offset; --first)
    reflectFromRight(basis, first, first, &reflectors(first - offset, first));
}

/// The plane rotation that turns (x, y) into (length, 0).
struct Givens {
  Givens(double x, double y) : length(lengthOf(x, y)) {
    // The quotients of subnormal numbers would be too coarse.
    if (length < std::numeric_limits<double>::min()) return;
    cosine = x / length;
    sine = y / length;
  }

  /// Rotates the rows `i` and `i + 1`, if there are any.
  void turn(Matrix vectors, int64_t i) const {
    if (vectors.rows == 0) return;
    vectorized([upper = vectors.row(i), lower = vectors.row(i + 1), c = cosine, s = sine] {
      for (size_t j = 0; j < upper.size(); ++j) {
        double x = upper[j], y = lower[j];
        upper[j] = c * x + s * y;
        lower[j] = c * y - s * x;
      }
    });
  }

  double length, cosine = 1, sine = 0;
};

/// The eigenvalue of the symmetric matrix (a, b; b, c) that is nearer to c.
double wilkinsonShift(double a, double b, double c) {
  double half = (a - c) / 2;
  return c - b * b / (half + std::copysign(lengthOf(half, b), half));
}

/// A bidiagonal or symmetric tridiagonal matrix, and the vectors that follow its rotations.
class BandMatrix {
 public:
  /// A step of the QR algorithm on the rows from `low` to `high`. It shrinks the last element beside the diagonal.
  using Step = void (BandMatrix::*)(int64_t low, int64_t high);

  BandMatrix(int64_t side, double* diagonal, double* beside, Matrix ofRows, Matrix ofColumns)
      : side_(side), d_(diagonal), e_(beside), ofRows_(ofRows), ofColumns_(ofColumns) {}

  void diagonalize(Step step) {
    constexpr int64_t kMaxStepsPerValue = 100;
    int64_t steps = 0;
    for (int64_t high = side_ - 1; high > 0;) {
      int64_t low = high;
      while (low > 0 && !isNegligible(low - 1)) --low;
      if (low > 0) e_[low - 1] = 0;
      if (low == high) {
        --high;
        continue;
      }
      ++steps;
      require(steps <= kMaxStepsPerValue * side_, Code::Execution, "the QR algorithm did not converge");
      (this->*step)(low, high);
    }
  }

  void symmetricStep(int64_t low, int64_t high) {
    double lead = d_[low] - wilkinsonShift(d_[high - 1], e_[high - 1], d_[high]);
    double bulge = e_[low];
    for (int64_t i = low; i < high; ++i) {
      Givens g(lead, bulge);
      g.turn(ofRows_, i);
      if (i > low) e_[i - 1] = g.length;
      double mixed = g.sine * (d_[i + 1] - d_[i]) + 2 * g.cosine * e_[i];
      d_[i] += g.sine * mixed;
      d_[i + 1] -= g.sine * mixed;
      e_[i] = g.cosine * mixed - e_[i];
      lead = e_[i];
      if (i + 1 < high) bulge = split(e_[i + 1], g);
    }
  }

  /// Golub and Kahan's: the symmetric step on B' * B, without forming that product.
  void bidiagonalStep(int64_t low, int64_t high) {
    if (isNearlySingular(low, high)) return unshiftedStep(low, high);
    auto squaredColumn = [&](int64_t j) { return d_[j] * d_[j] + (j > low ? e_[j - 1] * e_[j - 1] : 0); };
    double shift = wilkinsonShift(squaredColumn(high - 1), d_[high - 1] * e_[high - 1], squaredColumn(high));
    double lead = squaredColumn(low) - shift;
    double bulge = d_[low] * e_[low];
    for (int64_t i = low; i < high; ++i) {
      Givens columns(lead, bulge);
      columns.turn(ofColumns_, i);
      if (i > low) e_[i - 1] = columns.length;
      lead = columns.cosine * d_[i] + columns.sine * e_[i];
      double corner = columns.cosine * e_[i] - columns.sine * d_[i];

      Givens rows(lead, split(d_[i + 1], columns));
      rows.turn(ofRows_, i);
      d_[i] = rows.length;
      e_[i] = rows.cosine * corner + rows.sine * d_[i + 1];
      d_[i + 1] = rows.cosine * d_[i + 1] - rows.sine * corner;
      lead = e_[i];
      if (i + 1 < high) bulge = split(e_[i + 1], rows);
    }
  }

 private:
  /// Rotates `element` and the zero before it, and gives what takes the zero's place.
  static double split(double& element, const Givens& g) { return g.sine * std::exchange(element, g.cosine * element); }

  /// The matrix's largest element is about 1. The second term keeps every square far from underflow.
  bool isNegligible(int64_t i) const {
    return std::abs(e_[i]) <= kRoundoff * (std::abs(d_[i]) + std::abs(d_[i + 1]) + kRoundoff);
  }

  bool isNearlySingular(int64_t low, int64_t high) const {
    double smallest = std::abs(d_[high]), largest = smallest;
    for (int64_t i = low; i < high; ++i) {
      smallest = std::min(smallest, std::abs(d_[i]));
      largest = std::max({largest, std::abs(d_[i]), std::abs(e_[i])});
    }
    return smallest <= kRoundoff * largest;
  }

  /// Demmel and Kahan's. A zero on the diagonal stalls the shifted step, but this one moves it to the end at once.
  void unshiftedStep(int64_t low, int64_t high) {
    Givens columns(1, 0), rows(1, 0);
    for (int64_t i = low; i < high; ++i) {
      columns = Givens(columns.cosine * d_[i], e_[i]);
      columns.turn(ofColumns_, i);
      if (i > low) e_[i - 1] = rows.sine * columns.length;
      rows = Givens(rows.cosine * columns.length, columns.sine * d_[i + 1]);
      rows.turn(ofRows_, i);
      d_[i] = rows.length;
    }
    d_[high] *= columns.cosine;
    e_[high - 1] = split(d_[high], rows);
  }

  int64_t side_;
  /// The diagonal, and the elements beside it.
  double *d_, *e_;
  Matrix ofRows_, ofColumns_;
};

enum class ValueOrder : uint8_t { Ascending, Descending };

/// Sorts the values with their vectors, and undoes the matrix's scaling.
void finishSpectrum(const Spectrum& results, int64_t count, ValueOrder order, double scale) {
  double *values = results.values, *end = values + count;
  for (int64_t i = 0; i < count; ++i) {
    double* next =
        order == ValueOrder::Ascending ? std::min_element(values + i, end) : std::max_element(values + i, end);
    std::swap(values[i], *next);
    values[i] *= scale;
    for (Matrix vectors : {results.left, results.right}) {
      if (vectors.rows > 0) vectors.swapRows(i, next - values);
    }
  }
}

void fillWithNaN(const Spectrum& results, int64_t count) {
  std::fill_n(results.values, count, math::kNaN);
  for (Matrix vectors : {results.left, results.right}) std::ranges::fill(vectors.all(), math::kNaN);
}

}  // namespace

void findSingularValues(Matrix a, const Spectrum& results, double* work) {
  double scale = scaleToUnit(a.all());
  if (std::isnan(scale)) return fillWithNaN(results, a.rows);

  // The reflections from the right are kept in the rows that they cleared. Those from the left need rows of their own.
  Matrix fromLeft{work, a.rows, a.rows};
  double* beside = work + a.rows * a.rows;
  for (int64_t i = 0; i < a.rows; ++i) {
    results.values[i] = makeReflector(a.row(i, i));
    if (i + 1 == a.rows) break;
    reflectFromRight(a, i + 1, i, &a(i, i));
    for (int64_t below = i + 1; below < a.rows; ++below) fromLeft(i, below) = a(below, i);
    beside[i] = makeReflector(fromLeft.row(i, i + 1));
    a.reflectColumns(i + 1, i + 1, &fromLeft(i, i + 1), 1);
  }
  multiplyReflectors(results.left, fromLeft, 1);
  multiplyReflectors(results.right, a, 0);

  // The second diagonal lies below the first, so the steps work on the transpose.
  BandMatrix(a.rows, results.values, beside, results.right, results.left).diagonalize(&BandMatrix::bidiagonalStep);
  for (int64_t i = 0; i < a.rows; ++i) {
    if (results.values[i] < 0 && results.right.rows > 0) {
      for (double& element : results.right.row(i)) element = -element;
    }
    results.values[i] = std::abs(results.values[i]);
  }
  finishSpectrum(results, a.rows, ValueOrder::Descending, scale);
}

void findEigenvalues(Matrix a, const Spectrum& results, double* work) {
  double scale = scaleToUnit(a.all());
  if (std::isnan(scale)) return fillWithNaN(results, a.rows);

  double* beside = work;
  for (int64_t i = 0; i < a.rows; ++i) {
    results.values[i] = a(i, i);
    if (i + 1 == a.rows) break;
    beside[i] = makeReflector(a.row(i, i + 1));
    reflectFromRight(a, i + 1, i + 1, &a(i, i + 1));
    a.reflectColumns(i + 1, i + 1, &a(i, i + 1), 1);
  }
  multiplyReflectors(results.left, a, 1);

  BandMatrix(a.rows, results.values, beside, results.left, {}).diagonalize(&BandMatrix::symmetricStep);
  finishSpectrum(results, a.rows, ValueOrder::Ascending, scale);
}

}  // namespace ptec
