//! The conversion, and the elementary functions in floats against the system's own in doubles.

use std::fs;
use std::process::Command;

use super::converted;

/// It prints each function whose error passes its bound, in units of a float's epsilon.
const DRIVER: &str = r#"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float awkward(void) {
    static const float special[] = {0.0f, 1.0f, 2.0f, 3.0f, 0.5f, INFINITY, 1e-40f, FLT_MAX, 88.0f};
    const float sign = rand() % 2 ? 1.0f : -1.0f;
    const float part = (float)rand() / (float)RAND_MAX;
    if (rand() % 8 == 0) return sign * special[rand() % 9];
    return sign * ldexpf(part, rand() % 2 ? rand() % 8 : rand() % 200 - 100);
}

/* An error counts against `scale`, if that is larger than the value. */
static void check(const char *name, float found, double expected, double bound, double scale, float x, float y) {
    const double size = fmax(fmax(fabs(expected), scale), FLT_MIN);
    if (isnan(expected) ? isnan(found) : found == (float)expected || fabs(found - expected) <= bound * FLT_EPSILON * size) return;
    printf("%s(%a, %a) is %a, not %a\n", name, x, y, found, expected);
}

#define ONE(name) check(#name, name##_of(x), name(x), 4, 0, x, 0)
#define TWO(name, bound) check(#name, name##_of(x, y), name(x, y), bound, 0, x, y)

int main(void) {
    for (int i = 0; i < 300000; i++) {
        const float x = awkward(), y = awkward();
        ONE(exp), ONE(log), ONE(log10), ONE(atan), ONE(asin), ONE(acos), ONE(sinh), ONE(cosh), ONE(tanh), ONE(cbrt), ONE(floor);
        TWO(atan2, 4), TWO(hypot, 4), TWO(pow, 4 + 3 * fmin(fabs(y * log(fabs(x))), 110));
        check("root", root_in_software(x), sqrt(x), 1, 0, x, 0);
        check("remainder", truncated_remainder(x, y), fmod(x, y), 0, 0, x, y);
        /* Near a zero, or beyond where floats resolve an angle, a relative error means little. */
        const double scale = fabs(x) < 1e5 ? 1e-6 * fabs(x) : fabs(x);
        check("sin", sin_of(x), sin(x), 4, scale, x, 0);
        check("cos", cos_of(x), cos(x), 4, scale, x, 0);
        if (fabs(x) < 100) ONE(tan);
    }
    return 0;
}
"#;

#[test]
fn the_functions_are_within_a_few_roundings() {
    let arithmetic = converted(include_str!("../c/arithmetic.c"));
    let parts = [
        "#include <float.h>\n#include <stdint.h>\n",
        include_str!("../c/compiler.c"),
        include_str!("../c/single.c"),
        &arithmetic,
        include_str!("../c/single_functions.c"),
        DRIVER,
    ];
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("single.c"), parts.concat()).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-O1", "single.c", "-lm", "-o", "single"]).current_dir(folder.path());
    assert!(compiler.status().unwrap().success());
    let output = Command::new(folder.path().join("single")).output().unwrap();
    let misses = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success() && misses.is_empty(), "{}", &misses[..misses.len().min(2000)]);
}

#[test]
fn only_code_changes() {
    assert_eq!(
        converted(
            r#"double x1e5 = 1e-9 + 2.5*DBL_MIN - 1e300, doubled[10] = {0x1e5}; /* double 1.0 θ */ "1.0""#
        ),
        r#"float x1e5 = 1e-9f + 2.5f*FLT_MIN - 3.4028235e38f, doubled[10] = {0x1e5}; /* double 1.0 θ */ "1.0""#
    );
}
