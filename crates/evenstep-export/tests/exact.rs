//! The C routines that stand in for a processor's own, against the `libm` crate on hard cases.

use std::fs;
use std::process::Command;

use evenstep_core::internal::Random;

const CASES: usize = 400_000;

/// Reads three doubles at a time, and writes four results for each.
const DRIVER: &str = r#"
int main(void) {
    double x[3];
    while (fread(x, sizeof x, 1, stdin) == 1) {
        const double y[4] = {fused_in_software(x[0], x[1], x[2]), root_in_software(x[0]),
                             truncated_remainder(x[0], x[1]), floor_of(x[0])};
        fwrite(y, sizeof y, 1, stdout);
    }
    return 0;
}
"#;

/// Of any size, often with few bits set, which makes ties.
fn awkward(random: &mut Random) -> f64 {
    let mut below = |count: u64| (random.uniform() * count as f64) as u64;
    let exponent = match below(4) {
        0 => below(2048),
        1 => [0, 1, 2046, 2047, 511, 1535][below(6) as usize],
        _ => 993 + below(90),
    };
    let fraction = match below(3) {
        0 => below(1 << 52),
        1 => below(8) << below(50),
        _ => (1 << 52) - 1 - below(4),
    };
    f64::from_bits(below(2) << 63 | exponent << 52 | fraction)
}

#[test]
fn they_round_as_the_standard_says() {
    let mut random = Random::new(1, 0, 0);
    let case = |number: usize| {
        let [a, b, c] = [(); 3].map(|()| awkward(&mut random));
        // A sum that nearly cancels needs every bit of the product.
        let cancelling = f64::from_bits((-a * b).to_bits() ^ (number as u64 / 2 % 4));
        [a, b, if number.is_multiple_of(2) { c } else { cancelling }]
    };
    let cases = Vec::from_iter((0..CASES).map(case));

    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let headers = "#include <float.h>\n#include <stdint.h>\n#include <stdio.h>\n";
    let parts = [
        headers,
        include_str!("../src/c/compiler.c"),
        include_str!("../src/c/double.c"),
        include_str!("../src/c/arithmetic.c"),
        include_str!("../src/c/exact.c"),
        DRIVER,
    ];
    fs::write(path("exact.c"), parts.concat()).unwrap();
    fs::write(
        path("cases"),
        Vec::from_iter(cases.as_flattened().iter().flat_map(|it| it.to_ne_bytes())),
    )
    .unwrap();
    let mut compiler = Command::new("cc");
    assert!(
        compiler
            .args(["-O2", "exact.c", "-o", "exact"])
            .current_dir(folder.path())
            .status()
            .unwrap()
            .success()
    );
    let output =
        Command::new(path("exact")).stdin(fs::File::open(path("cases")).unwrap()).output().unwrap();

    let results = output.stdout.as_chunks::<8>().0.as_chunks::<4>().0;
    assert_eq!(results.len(), CASES);
    for ([a, b, c], found) in cases.into_iter().zip(results) {
        let expected = [libm::fma(a, b, c), libm::sqrt(a), libm::fmod(a, b), libm::floor(a)];
        for (expected, found) in expected.into_iter().zip(found.map(f64::from_ne_bytes)) {
            let is_same =
                expected.to_bits() == found.to_bits() || (expected.is_nan() && found.is_nan());
            assert!(is_same, "{a:e}, {b:e}, {c:e}: {found:e} is not {expected:e}");
        }
    }
}
