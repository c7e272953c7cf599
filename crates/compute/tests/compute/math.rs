use paddock_compute::{math, units};
use paddock_core::Code::{self, *};
use proptest::prelude::*;

use crate::{seeded, timed};

fn evaluate(expression: &str) -> Result<String, Code> {
    timed(|stopwatch| math::evaluate(expression, stopwatch))
        .map(|answer| answer.to_string())
        .map_err(|failure| failure.code)
}

/// The long values are those of Python's `fractions` and `decimal` modules.
#[test]
fn answers_are_exact_where_they_can_be() {
    for (expression, expected) in [
        ("0.1 + 0.2", "0.3"),
        ("2^64 - 1", "18446744073709551615"),
        ("25!", "15511210043330985984000000"),
        ("1/3 + 1/6 - 1", "-0.5"),
        ("2/3", "2/3 ≈ 0.666666666666667"),
        ("floor(10^30 / 7)", "142857142857142857142857142857"),
        ("-2^2 + 2**3**2 * 2^-1", "252"),
        ("10 - 4 - 3 + 12 / 2 / 3", "5"),
        ("-7 % 3 + 5.5 mod 2", "3.5"),
        ("sqrt(9/4) + cbrt(-27) + 16^0.75 + 0^0 + (-1)^(10^30)", "8.5"),
        ("round(2.675, 2) + round(-2.5)", "-0.32"),
        ("0xff + 0b11 + 1_000 + 1.5E+3 + .5", "2758.5"),
        ("choose(52, 5) + gcd(12, 18) + lcm(4, 6) + min(3, -1, 2) + max(1/2, 1/3)", "2598977.5"),
        ("sqrt(3)", "≈ 1.73205080756888"),
        ("exp(0.12345)", "≈ 1.13139343345614"),
        ("(1 + 1e-20)^1e20", "≈ 2.71828182845905"),
        ("sin(radians(30)) + log(8, 2)", "≈ 3.5"),
        ("log10(10^5000)", "≈ 5000"),
        ("pi * 1e-30", "≈ 3.14159265358979e-30"),
    ] {
        assert_eq!(evaluate(expression).as_deref(), Ok(expected), "{expression}");
    }
}

#[test]
fn what_is_huge_undefined_or_ambiguous_is_refused() {
    let deep = "(".repeat(4000);
    for expression in [
        "9^9^9^9",
        "1000000!",
        "(10^20)!",
        "1e999999999",
        "2^2^20",
        "exp(1000)",
        "choose(10^18, 10^9)",
        &deep,
    ] {
        assert_eq!(evaluate(expression), Err(TooLarge), "{expression}");
    }
    for expression in [
        "1/0", "0^-1", "5 % 0", "sqrt(-1)", "ln(0)", "asin(2)", "log(10)", "1,000", "2(3)", "2 pi", "5!!",
        "1.5!", "1.2.3", "1.-2.3.", "2e", "50%", "x", "min()", "(1", "",
    ] {
        assert_eq!(evaluate(expression), Err(InvalidArgument), "{expression}");
    }
}

/// By the definitions in NIST Special Publication 811 and IEC 80000-13.
#[test]
fn units_convert_by_their_definitions() {
    for (value, from, to, expected) in [
        (1.0, "mi", "km", "1.609344"),
        (0.1, "Inches", "millimetres", "2.54"),
        (1.0, "stone", "KG", "6.35029318"),
        (1.0, "gallon", "mL", "3785.411784"),
        (1.0, "imperial pint", "liters", "0.56826125"),
        (1.0, "fl oz", "tsp", "6"),
        (1.0, "acre", "m²", "4046.8564224"),
        (1.0, "sq ft", "square inches", "144"),
        (-40.0, "C", "°F", "-40"),
        (98.6, "fahrenheit", "c", "37"),
        (0.0, "K", "degF", "-459.67"),
        (9.0, "J/(kg*C)", "J/kg/F", "5"),
        (90.0, "km/h", "meters per second", "25"),
        (1.0, "GiB", "MB", "1073.741824"),
        (100.0, "Mbps", "MB/s", "12.5"),
        (1.0, "kWh", "MJ", "3.6"),
        (1.0, "hp", "W", "745.69987158227022"),
        (1.0, "atm", "mbar", "1013.25"),
        (1.0, "Hz", "rpm", "60"),
        (1500.0, "ms", "mins", "0.025"),
        (1.0, "rad", "degrees", "≈ 57.2957795130823"),
        (25.0, "mpg", "L/100km", "112903/12000 ≈ 9.40858333333333"),
    ] {
        let answer = timed(|stopwatch| units::convert(value, from, to, stopwatch)).unwrap();
        assert_eq!(answer.to_string(), expected, "{value} {from} to {to}");
    }
    for (from, to) in
        [("kg", "m"), ("mb", "B"), ("ton", "kg"), ("USD", "EUR"), ("m^99999", "m"), ("/", "*"), ("C", "m")]
    {
        assert!(timed(|stopwatch| units::convert(1.0, from, to, stopwatch)).is_err(), "{from} to {to}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn integers_agree_with_the_machine(a in -9999i128..9999, b in 1i128..999, c in -99i128..99, power in 0u32..9) {
        let expected = a - b * c.pow(power) + a.rem_euclid(b);
        prop_assert_eq!(evaluate(&format!("{a} - {b} * ({c})^{power} + {a} % {b}")), Ok(expected.to_string()));
    }

    #[test]
    fn no_expression_panics(expression in "([0-9]{1,3}|[-+*/^%!(),.e_ ×π]|0x|sqrt\\(|round\\(|choose\\(|ln\\(){1,12}") {
        prop_assert_ne!(evaluate(&expression), Err(InternalError));
    }
}
