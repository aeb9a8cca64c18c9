// What <kiln/autodiff.hpp> calls. Each transform traces the user's function in place, on new names for its arguments,
// and then adds the derivative to the same graph. The result is an ordinary part of the Program, for every target.
//
// A derivative is built from a copy without checks (see prepare.hpp), and is then *tied* to the original, by
// `select(c, d, d)` with a `c` from the original's result. So it has just the faults that the function has. Once the
// passes have proved the checks, that choice is dropped, and the original with it.
#include <range/v3/view/zip.hpp>

#include <kiln/detail/trace_derivatives.hpp>

#include "staging/derivatives/forward.hpp"
#include "staging/derivatives/hints.hpp"
#include "staging/derivatives/prepare.hpp"
#include "staging/derivatives/reverse.hpp"
#include "staging/trace/effects.hpp"
#include "staging/trace/loops.hpp"
#include "staging/trace/scalars.hpp"
#include "staging/trace/shapes.hpp"

namespace kiln::trace::derivatives {
namespace {

Values floating_fields(const Builder& b, const Ports& ports) {
  Values fields;
  for (const PortValues& port : ports)
    std::ranges::copy_if(port.fields, std::back_inserter(fields),
                         [&](Value x) { return ir::is_floating(b.type_of(x)); });
  return fields;
}

/// The ports with these values for their floating fields, and `other` of each field that is not floating.
Ports with_floating(const Builder& b, Ports ports, const Values& values, const std::function<Value(Value)>& other) {
  auto next = values.begin();
  for (PortValues& port : ports) {
    for (Value& field : port.fields) field = ir::is_floating(b.type_of(field)) ? *next++ : other(field);
  }
  return ports;
}

Ports opened(const Builder& b, const List& values) {
  Ports ports;
  for (const Staged& x : values) append(ports, b.open_all(x));
  return ports;
}

/// The floating fields of `given`, which must have the shapes of `expected`.
Values with_shapes_of(const Builder& b, const Ports& expected, const Ports& given, std::string_view problem) {
  Ports checked;
  for (const auto& [model, port] : ranges::views::zip(expected, given)) {
    const Values common = equate(b, model.extents, port.extents, problem, {model.extents, port.extents});
    // Where the check is no requirement, each element has to carry its poison.
    const auto element = [&, &port = port](const Values& at) { return b.read(port, at, is_within(b, at, common)); };
    checked.push_back(port.extents == model.extents ? port : b.generate(model.extents, element));
  }
  return floating_fields(b, checked);
}

/// The user's function, traced and prepared.
class Traced {
 public:
  Traced(Builder& b, Body f, const List& arguments, const std::vector<bool>& varied) : b_(b) {
    const auto first = static_cast<Value>(b.graph().size());
    List named = arguments;
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (!varied[k]) continue;
      const Ports ports = b.open_all(arguments[k]);
      const Values names = each(floating_fields(b, ports), [&](Value x) { return input(b, x); });
      named[k] = b.wrap(with_floating(b, ports, names, std::identity{}));
      append(inputs, names);
      parameters.push_back(ports);
    }
    results = b.open_all(f(named));
    checked_ = floating_fields(b, results);
    Prepared prepared = prepare(b, first, inputs, checked_);
    outputs = std::move(prepared.outputs);
    had_checks_ = std::move(prepared.had_checks);
    b.tracer().has_nested_regions = true;
  }

  /// Values that belong to the outputs, each element with the faults of that output's.
  [[nodiscard]] Values tied_to_outputs(Values values) const {
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto is_sound = [&](const Values& at) { return is_itself(element_at(b_, checked_[k], at)); };
      const Values extents = shape_of(b_, checked_[k]);
      values[k] = had_checks_[k] ? tied(values[k], extents, is_sound) : fitted(b_, values[k], extents);
    }
    return values;
  }

  /// Values that each have all faults of all outputs.
  [[nodiscard]] Values tied_to_all(Values values) const {
    std::optional<Value> sound;
    for (const auto& [output, has_checks] : ranges::views::zip(checked_, had_checks_)) {
      if (!has_checks) continue;
      const Region all = b_.region(shape_of(b_, output), [&, output = output](const Values& at) {
        return Values{is_itself(element_at(b_, output, at))};
      });
      const Value own = (all.parameters.empty() ? all.results : reduced(b_, Op::max, all)).front();
      sound = sound ? both_sound(b_, *sound, own) : own;
    }
    if (!sound) return values;
    return each(values,
                [&](Value x) { return tied(x, shape_of(b_, x), [&](const Values& /*at*/) { return *sound; }); });
  }

  /// The result, as the outputs compute it. That shares their loops with the derivative.
  [[nodiscard]] Staged result() const {
    return b_.wrap(with_floating(b_, results, tied_to_outputs(outputs), std::identity{}));
  }

  std::vector<Ports> parameters;  ///< Those that are varied.
  Ports results;
  Values inputs;
  Values outputs;

 private:
  [[nodiscard]] Value is_itself(Value x) const { return b_.equal(x, x); }

  [[nodiscard]] Value tied(Value x, const Values& extents, const std::function<Value(const Values&)>& is_sound) const {
    return tabulated(b_, extents, [&](const Values& at) {
      const Value own = element_at(b_, x, at);
      return b_.select(is_sound(at), own, own);
    });
  }

  const Builder& b_;
  Values checked_;
  std::vector<bool> had_checks_;
};

/// Runs a transform where no check that it adds can become a requirement of the whole program.
template <class F>
Values within(Builder& b, const Scope& scope, F transform) {
  const Entered entered(b.tracer(), scope);
  Values values = transform();
  b.move_to(scope.location);
  return values;
}

Values push_forward(Builder& b, const Traced& f, const Values& tangents) {
  Forward forward(b);
  for (const auto& [x, tangent] : ranges::views::zip(f.inputs, tangents)) forward.seed(x, tangent);
  return forward.tangents(f.outputs);
}

/// Ports like these with derivatives for their floating fields, and zeros for the rest.
Staged as_derivative(const Builder& b, const Ports& like, const Values& derivatives) {
  return b.wrap(with_floating(b, like, derivatives, [&](Value x) { return zeros_like(b, x); }));
}

/// The results of a hint that stands for a call, and has this region.
Staged hinted_call(const Builder& b, ir::Hint::Role role, const Ports& results, const Values& sources, Region region) {
  const Values stopped = each(floating_fields(b, results), [&](Value x) { return constant(b, x); });
  return b.wrap(with_floating(b, results, hinted(b, role, stopped, sources, {std::move(region)}), std::identity{}));
}

/// Arguments with new variables for their floating fields, which are added to `variables`.
std::vector<Ports> as_variables(const Builder& b, const std::vector<Ports>& arguments, Values& variables) {
  return each(arguments, [&](const Ports& ports) {
    const Values own = each(floating_fields(b, ports), [&](Value x) { return variable_like(b, x); });
    append(variables, own);
    return with_floating(b, ports, own, std::identity{});
  });
}

}  // namespace

Staged vjp(std::string_view name, Body f, const List& arguments, const std::vector<bool>& varied,
           const std::optional<Staged>& cotangent, Location where) {
  Builder b(name, where);
  const Scope scope = b.scope();
  Traced traced(b, f, arguments, varied);
  b.move_to(scope.location);
  const Values seeds = cotangent ? with_shapes_of(b, traced.results, b.open_all(*cotangent),
                                                  "the result has shape {}, but its cotangent has {}")
                                 : Values{b.number(traced.outputs.front(), 1)};
  const Values pulled =
      traced.tied_to_all(within(b, scope, [&] { return pull_back(b, traced.inputs, traced.outputs, seeds); }));
  Ports parameters;
  for (const Ports& ports : traced.parameters) append(parameters, ports);
  return join_ports({traced.result(), as_derivative(b, parameters, pulled)}, where);
}

Staged jvp(Body f, const List& arguments, const List& tangents, Location where) {
  Builder b("jvp", where);
  const Scope scope = b.scope();
  const Values seeds =
      with_shapes_of(b, opened(b, arguments), opened(b, tangents), "an argument has shape {}, but its tangent has {}");
  const Traced traced(b, f, arguments, std::vector(arguments.size(), true));
  const Values pushed = within(b, scope, [&] { return push_forward(b, traced, seeds); });
  return join_ports({b.wrap(traced.results), as_derivative(b, traced.results, traced.tied_to_outputs(pushed))}, where);
}

// A column takes one run of forward mode, and a row one of reverse mode. The sizes choose whichever are fewer.
Staged jacobian(std::string_view name, Body f, const List& arguments, Location where) {
  Builder b(name, where);
  const Scope scope = b.element_scope();
  const bool can_branch = !b.scope().in_element;
  std::vector<bool> varied(arguments.size());
  varied.front() = true;
  Traced traced(b, f, arguments, varied);
  const Value x = traced.inputs.front();
  const Value y = traced.outputs.front();
  const Values extents = {b.product(shape_of(b, y)), shape_of(b, x).front()};
  const auto unit = [&](Value like, Value k) {
    return tabulated(b, shape_of(b, like), [&](const Values& at) {
      return b.cast(b.type_of(like), b.equal(b.flatten(at, shape_of(b, like)), k));
    });
  };
  const auto matrix = [&](Value rows, Value columns, const std::function<Value(Value)>& row) {
    return within(b, scope,
                  [&] {
                    return Values{tabulated(b, {rows, columns}, [&](const Values& at) {
                      return b.cast(b.type_of(y), element_at(b, row(at[0]), {at[1]}));
                    })};
                  })
        .front();
  };
  const auto by_rows = [&] {
    Values outputs = traced.outputs;
    return matrix(extents[0], extents[1],
                  [&](Value i) { return pull_back(b, traced.inputs, outputs, {unit(y, i)}, true).front(); });
  };
  const auto by_columns = [&] {
    const Value columns =
        matrix(extents[1], extents[0], [&](Value j) { return push_forward(b, traced, {unit(x, j)}).front(); });
    return tabulated(b, extents, [&](const Values& at) { return b.read(columns, Values{at[1], at[0]}); });
  };
  Value result = is_array(b, y) ? by_columns() : by_rows();
  if (is_array(b, y) && can_branch && extents[0] != extents[1])
    result = result_like(b, b.cond(b.less(extents[0], extents[1]), {by_rows()}, {result}), 0, result);
  const Values shape = validate(b, {b.product(traced.results.front().extents), extents[1]});
  return b.wrap(PortValues{shape, traced.tied_to_all({fitted(b, result, shape)})});
}

Staged stop_gradient(const Staged& x, Location where) {
  const Builder b("stop_gradient", where);
  const Ports ports = b.open_all(x);
  const Values stopped = each(floating_fields(b, ports), [&](Value field) { return constant(b, field); });
  return b.wrap(with_floating(b, ports, stopped, std::identity{}));
}

Staged custom_vjp(Body f, Body backward, const List& arguments, Location where) {
  Builder b("custom_vjp", where);
  const Ports results = b.open_all(f(arguments));
  std::vector<Ports> given = each(arguments, [&](const Staged& x) { return b.open_all(x); });
  given.push_back(b.open_all(as_derivative(b, results, floating_fields(b, results))));
  Region rule;
  given = as_variables(b, given, rule.parameters);
  const Scope scope = b.scope();
  const auto [cotangents, effects] = recorded(b, [&] { return b.run(scope, backward, given); });
  if (asserts(b, effects) || effects.lines) b.reject("the backward function cannot print or require");
  rule.results = within(b, scope, [&, &cotangents = cotangents] {
    return with_shapes_of(b, opened(b, arguments), cotangents, "an argument has shape {}, but its cotangent has {}");
  });
  const Values sources = floating_fields(b, opened(b, arguments));
  return hinted_call(b, ir::Hint::Role::custom, results, sources, std::move(rule));
}

Staged checkpoint(Body f, const List& arguments, Location where) {
  const Builder b("checkpoint", where);
  const Ports ports = opened(b, arguments);
  const Values sources = floating_fields(b, ports);
  const Values names = each(sources, [&](Value x) { return input(b, x); });
  const Ports named = with_floating(b, ports, names, std::identity{});
  List renamed;
  for (auto next = named.begin(); const Staged& x : arguments) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(x.port_count()));
    renamed.push_back(b.wrap(Ports(first, next)));
  }
  const Ports results = b.open_all(f(renamed));

  // The region is the function once more, with variables for those names.
  Region again = {each(sources, [&](Value x) { return variable_like(b, x); }), floating_fields(b, results)};
  const auto changed = users_of(b.graph(), again.results, names, [](Value /*value*/) { return false; });
  Copy copy(b);
  for (const auto& [name, variable] : ranges::views::zip(names, again.parameters)) copy.replace(name, variable);
  copy.run(
      again.results, [&](Value value) { return changed.contains(value); }, [](Value, Node&) { return std::nullopt; });
  again.results = copy(again.results);
  return hinted_call(b, ir::Hint::Role::checkpoint, results, sources, std::move(again));
}

}  // namespace kiln::trace::derivatives
