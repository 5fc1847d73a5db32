#pragma once

// The arithmetic of TensorFlow's optimiser ops. A rule names its variables and its operands, in the order of the op's
// inputs. `updater` takes the rule's flag and its scalars, and gives what changes one element of each variable. It
// is constexpr so that a GPU's kernel can call it too.

#include <runnel/detail/ops/arithmetic.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace runnel::detail::update {

struct Rule {
  /// The name of the bool attribute that `updater` takes first, such as `use_nesterov`; empty if the rule has none.
  static constexpr std::string_view flag{};
  static constexpr bool flag_default = false;

  template <class T>
  static constexpr T sign(T x) {
    return static_cast<T>(int{x > 0} - int{x < 0});
  }
  /// `x` or 0. A compiler would put the division that gives `x` into a branch, and not vectorise that.
  template <class T>
  static constexpr T kept_if(bool condition, T x) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    return std::bit_cast<T>(std::bit_cast<Bits>(x) & (Bits{0} - condition));
  }
  /// The proximal step of an L1 and an L2 penalty.
  template <class T>
  static constexpr T proximal_step(T x, T rate, T l1, T l2) {
    return (l1 > 0 ? sign(x) * larger(std::abs(x) - rate * l1, T{0}) : x) / (1 + l2 * rate);
  }
};

struct GradientDescent : Rule {
  static constexpr std::string_view name = "GradientDescent";
  static constexpr std::string_view variables = "var";
  static constexpr std::string_view operands = "alpha grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate) {
    return [=](T g, T& var) { var -= g * rate; };
  }
};

struct ProximalGradientDescent : GradientDescent {
  static constexpr std::string_view name = "ProximalGradientDescent";
  static constexpr std::string_view operands = "alpha l1 l2 grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T l1, T l2) {
    return [=](T g, T& var) { var = proximal_step(var - g * rate, rate, l1, l2); };
  }
};

struct Momentum : Rule {
  static constexpr std::string_view name = "Momentum";
  static constexpr std::string_view variables = "var accum";
  static constexpr std::string_view operands = "lr grad momentum";
  static constexpr std::string_view flag = "use_nesterov";
  template <class T>
  static constexpr auto updater(bool nesterov, T rate, T momentum) {
    return [=](T g, T& var, T& accum) {
      accum = accum * momentum + g;
      var -= nesterov ? g * rate + accum * momentum * rate : accum * rate;
    };
  }
};

struct KerasMomentum : Momentum {
  static constexpr std::string_view name = "KerasMomentum";
  template <class T>
  static constexpr auto updater(bool nesterov, T rate, T momentum) {
    return [=](T g, T& var, T& accum) {
      accum = accum * momentum - g * rate;
      var += nesterov ? accum * momentum - g * rate : accum;
    };
  }
};

struct Adagrad : Rule {
  static constexpr std::string_view name = "Adagrad";
  static constexpr std::string_view variables = "var accum";
  static constexpr std::string_view operands = "lr grad";
  static constexpr std::string_view flag = "update_slots";
  static constexpr bool flag_default = true;
  template <class T>
  static constexpr auto updater(bool accumulates, T rate, T epsilon = 0) {
    return [=](T g, T& var, T& accum) {
      if (accumulates) accum += g * g;
      var -= g * rate / (std::sqrt(accum) + epsilon);
    };
  }
};

struct AdagradV2 : Adagrad {
  static constexpr std::string_view name = "AdagradV2";
  static constexpr std::string_view operands = "lr epsilon grad";
};

struct ProximalAdagrad : Rule {
  static constexpr std::string_view name = "ProximalAdagrad";
  static constexpr std::string_view variables = "var accum";
  static constexpr std::string_view operands = "lr l1 l2 grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T l1, T l2) {
    return [=](T g, T& var, T& accum) {
      accum += g * g;
      const T own_rate = rate / std::sqrt(accum);
      var = proximal_step(var - g * own_rate, own_rate, l1, l2);
    };
  }
};

struct AdagradDA : Rule {
  static constexpr std::string_view name = "AdagradDA";
  static constexpr std::string_view variables = "var gradient_accumulator gradient_squared_accumulator";
  static constexpr std::string_view operands = "grad lr l1 l2 global_step";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T l1, T l2, T step) {
    return [=](T g, T& var, T& sum, T& squares) {
      sum += g;
      squares += g * g;
      var = -rate * proximal_step(sum, step, l1, T{0}) / (l2 * step * rate + std::sqrt(squares));
    };
  }
};

struct Adadelta : Rule {
  static constexpr std::string_view name = "Adadelta";
  static constexpr std::string_view variables = "var accum accum_update";
  static constexpr std::string_view operands = "lr rho epsilon grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T rho, T epsilon) {
    return [=](T g, T& var, T& accum, T& updates) {
      accum = accum * rho + g * g * (1 - rho);
      const T change = std::sqrt(updates + epsilon) / std::sqrt(accum + epsilon) * g;
      var -= change * rate;
      updates = updates * rho + change * change * (1 - rho);
    };
  }
};

struct RMSProp : Rule {
  static constexpr std::string_view name = "RMSProp";
  static constexpr std::string_view variables = "var ms mom";
  static constexpr std::string_view operands = "lr rho momentum epsilon grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T rho, T momentum, T epsilon) {
    return [=](T g, T& var, T& squares, T& velocity) {
      squares += (g * g - squares) * (1 - rho);
      velocity = velocity * momentum + g * rate / std::sqrt(squares + epsilon);
      var -= velocity;
    };
  }
};

struct CenteredRMSProp : RMSProp {
  static constexpr std::string_view name = "CenteredRMSProp";
  static constexpr std::string_view variables = "var mg ms mom";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T rho, T momentum, T epsilon) {
    return [=](T g, T& var, T& mean, T& squares, T& velocity) {
      squares += (g * g - squares) * (1 - rho);
      mean += (g - mean) * (1 - rho);
      velocity = velocity * momentum + g * rate / std::sqrt(squares - mean * mean + epsilon);
      var -= velocity;
    };
  }
};

struct Adam : Rule {
  static constexpr std::string_view name = "Adam";
  static constexpr std::string_view variables = "var m v";
  static constexpr std::string_view operands = "beta1_power beta2_power lr beta1 beta2 epsilon grad";
  static constexpr std::string_view flag = "use_nesterov";
  template <class T>
  static constexpr auto updater(bool nesterov, T power1, T power2, T rate, T beta1, T beta2, T epsilon) {
    return [=, alpha = rate * std::sqrt(1 - power2) / (1 - power1)](T g, T& var, T& m, T& v) {
      m += (g - m) * (1 - beta1);
      v += (g * g - v) * (1 - beta2);
      var -= (nesterov ? g * (1 - beta1) + beta1 * m : m) * alpha / (std::sqrt(v) + epsilon);
    };
  }
};

struct AdamWithAmsgrad : Rule {
  static constexpr std::string_view name = "AdamWithAmsgrad";
  static constexpr std::string_view variables = "var m v vhat";
  static constexpr std::string_view operands = Adam::operands;
  template <class T>
  static constexpr auto updater(bool /*flag*/, T power1, T power2, T rate, T beta1, T beta2, T epsilon) {
    return [=, alpha = rate * std::sqrt(1 - power2) / (1 - power1)](T g, T& var, T& m, T& v, T& highest) {
      m += (g - m) * (1 - beta1);
      v += (g * g - v) * (1 - beta2);
      highest = larger(highest, v);
      var -= m * alpha / (std::sqrt(highest) + epsilon);
    };
  }
};

struct AdaMax : Rule {
  static constexpr std::string_view name = "AdaMax";
  static constexpr std::string_view variables = "var m v";
  static constexpr std::string_view operands = "beta1_power lr beta1 beta2 epsilon grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T power1, T rate, T beta1, T beta2, T epsilon) {
    return [=](T g, T& var, T& m, T& v) {
      m += (g - m) * (1 - beta1);
      v = larger(beta2 * v, std::abs(g));
      var -= rate / (1 - power1) * (m / (v + epsilon));
    };
  }
};

struct FtrlV2 : Rule {
  static constexpr std::string_view name = "FtrlV2";
  static constexpr std::string_view variables = "var accum linear";
  static constexpr std::string_view operands = "grad lr l1 l2 l2_shrinkage lr_power";
  static constexpr std::string_view flag = "multiply_linear_by_lr";
  static constexpr double usual_last_scalar = -0.5;
  template <class T>
  static constexpr auto updater(bool holds_rate, T rate, T l1, T l2, T shrinkage, T power) {
    const T unit = holds_rate ? rate : 1;
    const T per_rate = holds_rate ? 1 : rate;
    return [=](T g, T& var, T& accum, T& linear) {
      const auto raised = [=](T x) { return power == T{-0.5} ? std::sqrt(x) : std::pow(x, -power); };
      const T before = raised(accum);
      accum += g * g;
      const T after = raised(accum);
      linear += (g + 2 * shrinkage * var) * unit - (after - before) / per_rate * var;
      const bool is_free = std::abs(linear) > l1 * unit;
      const T excess = std::copysign(T{1}, linear) * l1 * unit - linear;
      var = kept_if(is_free, excess / (after / per_rate + 2 * l2 * unit));
    };
  }
};

struct Ftrl : FtrlV2 {
  static constexpr std::string_view name = "Ftrl";
  static constexpr std::string_view operands = "grad lr l1 l2 lr_power";
  template <class T>
  static constexpr auto updater(bool holds_rate, T rate, T l1, T l2, T power) {
    return FtrlV2::updater(holds_rate, rate, l1, l2, T{0}, power);
  }
};

struct AddSign : Rule {
  static constexpr std::string_view name = "AddSign";
  static constexpr std::string_view variables = "var m";
  static constexpr std::string_view operands = "lr alpha sign_decay beta grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T alpha, T decay, T beta) {
    return [=](T g, T& var, T& m) {
      m = m * beta + g * (1 - beta);
      var -= rate * (alpha + decay * sign(g) * sign(m)) * g;
    };
  }
};

struct PowerSign : AddSign {
  static constexpr std::string_view name = "PowerSign";
  static constexpr std::string_view operands = "lr logbase sign_decay beta grad";
  template <class T>
  static constexpr auto updater(bool /*flag*/, T rate, T log_base, T decay, T beta) {
    const auto rate_for = [=](T agreement) { return rate * std::exp(log_base * decay * agreement); };
    return [=, against = rate_for(-1), neutral = rate_for(0), along = rate_for(1)](T g, T& var, T& m) {
      m = m * beta + g * (1 - beta);
      const T agreement = sign(g) * sign(m);
      var -= (agreement > 0 ? along : agreement < 0 ? against : neutral) * g;
    };
  }
};

}  // namespace runnel::detail::update
