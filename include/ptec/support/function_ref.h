#pragma once

#include <type_traits>
#include <utility>

namespace ptec {

template <class Signature>
class FunctionRef;

/// A callable borrowed for the length of a call. Unlike std::function it never allocates.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef> && std::is_invocable_r_v<Result, const F&, Parameters...>)
  FunctionRef(const F& callable)
      : callable_(&callable), invoke_([](const void* f, Parameters... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Parameters>(arguments)...);
        }) {}

  Result operator()(Parameters... arguments) const {
    return invoke_(callable_, std::forward<Parameters>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Parameters...);
};

}  // namespace ptec
