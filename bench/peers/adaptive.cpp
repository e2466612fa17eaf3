// The oscillator with Boost.odeint's adaptive Dormand-Prince method: `adaptive DURATION TOLERANCE`.

#include <array>
#include <boost/numeric/odeint.hpp>
#include <cmath>
#include <string>

#include "report.hpp"

namespace odeint = boost::numeric::odeint;
using State = std::array<double, 2>;

__attribute__((flatten, noinline)) std::vector<double> oscillator(double duration, double tolerance) {
    const auto rates = [](const State &s, State &d, double t) {
        d = {s[1], -0.2 * s[1] - s[0] - 0.1 * s[0] * s[0] * s[0] + 0.5 * std::cos(0.8 * t)};
    };
    auto stepper = odeint::make_controlled<odeint::runge_kutta_dopri5<State>>(tolerance, tolerance);
    State s{1, 0};
    odeint::integrate_adaptive(stepper, rates, s, 0.0, duration, 0.01);
    return {s[0], s[1]};
}

int main(int count, char **words) {
    if (count != 3) return 2;
    report([&] { return oscillator(std::stod(words[1]), std::stod(words[2])); });
}
