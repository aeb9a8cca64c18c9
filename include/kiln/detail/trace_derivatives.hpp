// <kiln/autodiff.hpp> without its C++ types. Each `f` takes the list of arguments.
#pragma once

#include <kiln/detail/trace.hpp>

namespace kiln::trace::derivatives {

/// The ports of `f`'s result, and then those of the cotangent of each argument that is `varied`. Without a cotangent
/// for the result, that is a floating scalar, and its cotangent is 1. `name` is for messages.
Staged vjp(std::string_view name, Body f, const List& arguments, const std::vector<bool>& varied,
           const std::optional<Staged>& cotangent, Location where);

/// The ports of `f`'s result, and then those of its tangent.
Staged jvp(Body f, const List& arguments, const List& tangents, Location where);

/// The first argument is a vector of floating scalars, and so is the result, or it is one such scalar.
Staged jacobian(std::string_view name, Body f, const List& arguments, Location where);

Staged stop_gradient(const Staged& x, Location where);

/// `backward` takes the arguments and then the result's cotangent, and gives the ports of all the arguments'
/// cotangents.
Staged custom_vjp(Body f, Body backward, const List& arguments, Location where);

Staged checkpoint(Body f, const List& arguments, Location where);

/// A program with the parameters of `f`, which moves one of its ports in a direction that the seed picks. It gives five
/// `double`s: the slope by central differences, by forward mode and by reverse mode; the size of the terms in those
/// slopes; and the error that the differences are expected to have.
std::shared_ptr<const ir::Program> three_slopes(const ir::Program& f, std::size_t port, std::uint64_t seed);

}  // namespace kiln::trace::derivatives
