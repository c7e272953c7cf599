//! The units, each by its legal definition: the SI, the 1959 yard and pound, and the US and imperial gallons.

use self::Prefixes::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Prefixes {
    Without,
    Metric,
    /// Kilo and up, and the binary ones.
    Data,
}

/// Symbols, in which case matters; names, which also take a plural; a factor; of what; and its prefixes.
/// A base unit is of nothing, and the first [`BASE_UNITS`] rows are those.
pub type Unit = (&'static str, &'static str, &'static str, &'static str, Prefixes);

pub const BASE_UNITS: usize = 7;

#[rustfmt::skip]
pub const UNITS: &[Unit] = &[
    ("m", "meter metre", "1", "", Metric),
    ("g", "gram gramme", "1", "", Metric),
    ("s sec", "second sec", "1", "", Metric),
    ("K k", "kelvin", "1", "", Without),
    ("A", "ampere amp", "1", "", Metric),
    ("b bit", "bit", "1", "", Data),
    ("° deg", "degree", "1", "", Without),

    ("in \"", "inch inches", "0.0254", "m", Without),
    ("ft '", "foot feet", "12", "in", Without),
    ("yd", "yard", "3", "ft", Without),
    ("mi", "mile", "5280", "ft", Without),
    ("nmi NM", "nautical_mile", "1852", "m", Without),
    ("", "furlong", "660", "ft", Without),
    ("", "fathom", "6", "ft", Without),
    ("", "micron", "1e-6", "m", Without),
    ("Å", "angstrom", "1e-10", "m", Without),
    ("au", "astronomical_unit", "149597870700", "m", Without),
    ("ly", "light_year lightyear", "9460730472580800", "m", Without),
    ("pc", "parsec", "648000/pi", "au", Without),
    ("100km", "", "100", "km", Without),

    ("ha", "hectare", "10000", "m2", Without),
    ("ac", "acre", "43560", "ft2", Without),

    ("L l", "liter litre", "0.001", "m3", Metric),
    ("cc", "", "1", "mL", Without),
    ("gal", "gallon us_gallon", "231", "in3", Without),
    ("qt", "quart us_quart", "1/4", "gal", Without),
    ("pt", "pint us_pint", "1/8", "gal", Without),
    ("", "cup us_cup", "1/16", "gal", Without),
    ("floz fl_oz", "fluid_ounce us_fluid_ounce", "1/128", "gal", Without),
    ("tbsp", "tablespoon", "1/2", "floz", Without),
    ("tsp", "teaspoon", "1/6", "floz", Without),
    ("bbl", "barrel", "42", "gal", Without),
    ("", "imperial_gallon uk_gallon", "4.54609", "L", Without),
    ("", "imperial_pint uk_pint", "1/8", "uk_gallon", Without),
    ("", "imperial_fluid_ounce uk_fluid_ounce", "1/160", "uk_gallon", Without),

    ("t", "tonne metric_ton", "1000", "kg", Without),
    ("mcg", "", "1e-6", "g", Without),
    ("lb lbs", "pound", "0.45359237", "kg", Without),
    ("oz", "ounce", "1/16", "lb", Without),
    ("st", "stone", "14", "lb", Without),
    ("gr", "grain", "1/7000", "lb", Without),
    ("ozt", "troy_ounce", "480", "gr", Without),
    ("ct", "carat", "0.2", "g", Without),
    ("", "short_ton us_ton", "2000", "lb", Without),
    ("", "long_ton uk_ton imperial_ton", "2240", "lb", Without),

    ("min", "minute min", "60", "s", Without),
    ("h hr", "hour hr", "60", "min", Without),
    ("d", "day", "24", "h", Without),
    ("wk", "week", "7", "d", Without),
    ("yr y", "year", "365.25", "d", Without),
    ("mo", "month", "1/12", "yr", Without),
    ("Hz", "hertz hz", "1", "/s", Metric),
    ("rpm", "", "1", "/min", Without),

    ("mph", "", "1", "mi/h", Without),
    ("kph kmh", "", "1", "km/h", Without),
    ("kn kt", "knot", "1", "nmi/h", Without),
    ("mpg", "", "1", "mi/gal", Without),

    ("°C C c degC ℃", "celsius centigrade degc degree_celsius degrees_celsius", "1", "K", Without),
    ("°F F f degF ℉", "fahrenheit degf degree_fahrenheit degrees_fahrenheit", "5/9", "K", Without),
    ("°R R degR", "rankine", "5/9", "K", Without),

    ("N", "newton", "1", "kg*m/s2", Metric),
    ("kgf", "kilogram_force", "9.80665", "N", Without),
    ("lbf", "pound_force", "9.80665", "lb*m/s2", Without),
    ("Pa", "pascal", "1", "N/m2", Metric),
    ("bar", "bar", "100000", "Pa", Metric),
    ("atm", "atmosphere", "101325", "Pa", Without),
    ("Torr", "torr", "1/760", "atm", Without),
    ("mmHg", "mmhg", "133.322387415", "Pa", Without),
    ("inHg", "inhg", "25.4", "mmHg", Without),
    ("psi", "", "1", "lbf/in2", Without),
    ("J", "joule", "1", "N*m", Metric),
    ("Nm", "newton_meter newton_metre", "1", "J", Without),
    ("cal", "calorie", "4.184", "J", Metric),
    ("Cal", "", "1", "kcal", Without),
    ("BTU", "btu", "1055.05585262", "J", Without),
    ("eV", "electronvolt electron_volt", "1.602176634e-19", "J", Metric),
    ("W", "watt", "1", "J/s", Metric),
    ("Wh", "watt_hour", "1", "W*h", Metric),
    ("kwh", "", "1", "kWh", Without),
    ("hp", "horsepower", "550", "ft*lbf/s", Without),
    ("V", "volt", "1", "W/A", Metric),
    ("Ω", "ohm", "1", "V/A", Metric),
    ("Ah", "ampere_hour amp_hour", "1", "A*h", Metric),

    ("B", "byte", "8", "bit", Data),
    ("bps", "bps", "1", "bit/s", Data),

    ("rad", "radian", "180/pi", "deg", Without),
    ("rev", "turn revolution", "360", "deg", Without),
    ("grad gon", "gradian", "9/10", "deg", Without),
    ("arcmin", "arcminute", "1/60", "deg", Without),
    ("arcsec", "arcsecond", "1/3600", "deg", Without),
];

/// How far absolute zero lies below a scale's own zero, in its degrees, by the scale's first name.
pub const ZEROS: [(&str, &str); 2] = [("celsius", "273.15"), ("fahrenheit", "459.67")];

/// Symbols, names, the factor, and the units that take it.
#[rustfmt::skip]
pub const PREFIXES: &[(&str, &str, &str, &[Prefixes])] = &[
    ("p", "pico", "1e-12", &[Metric]),
    ("n", "nano", "1e-9", &[Metric]),
    ("u µ μ", "micro", "1e-6", &[Metric]),
    ("m", "milli", "1e-3", &[Metric]),
    ("c", "centi", "1e-2", &[Metric]),
    ("d", "deci", "1e-1", &[Metric]),
    ("h", "hecto", "1e2", &[Metric]),
    ("k K", "kilo", "1e3", &[Metric, Data]),
    ("M", "mega", "1e6", &[Metric, Data]),
    ("G", "giga", "1e9", &[Metric, Data]),
    ("T", "tera", "1e12", &[Metric, Data]),
    ("P", "peta", "1e15", &[Metric, Data]),
    ("E", "exa", "1e18", &[Metric, Data]),
    ("Ki", "kibi", "2^10", &[Data]),
    ("Mi", "mebi", "2^20", &[Data]),
    ("Gi", "gibi", "2^30", &[Data]),
    ("Ti", "tebi", "2^40", &[Data]),
    ("Pi", "pebi", "2^50", &[Data]),
    ("Ei", "exbi", "2^60", &[Data]),
];

/// Spellings that people use for more than one unit, and what to write.
pub const AMBIGUOUS: [(&str, &str); 2] = [
    ("kb mb gb tb pb", "MB for bytes, MiB for binary multiples, or Mbit for bits"),
    ("ton tons", "tonne, short ton or long ton"),
];
