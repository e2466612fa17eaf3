//! The examples: right by theory, and the same bits on every back end and in every build.

use evenstep::Backend;

use crate::Folder;

/// Recorded from this program, to catch any change in its arithmetic. The chaotic examples show a
/// change in any bit of any step. When one changes, so must the version of the numerics in logs.
const HASHES: &[(&str, &str)] = &[
    ("spring", "abc10663b98d19b2"),
    ("fall", "ad01efe5e576982b"),
    ("bouncing-ball", "763b5ce33b10c297"),
    ("kepler", "719d3d3c29fe7c9c"),
    ("double-pendulum", "c4f0bdf9528095a0"),
    ("henon-heiles", "00fcff57e9fd23ee"),
    ("lorenz", "a6f971a9b7431da5"),
    ("rlc", "65e0a8433a6929eb"),
    ("kinetics", "862d781a1c58a341"),
    ("fpu", "b936ce6fb545e2f6"),
    ("heat", "5e15aa557759a356"),
    ("car", "18dc410bcf1b5e86"),
    ("buck", "064bdb3f8db862b5"),
    ("solar-system", "021006040ae056cc"),
    ("outer-solar-system", "1a1a182d46cf49f1"),
    ("figure-eight", "2ee74c02bad774e4"),
    ("cluster", "268f8fde3380ed04"),
    ("melt", "973c3ef36b4fba14"),
    ("cradle", "79e5a526560e895b"),
    ("gas", "ab51d7714f373744"),
    ("pile", "3fe3c78d27af1dd1"),
    ("billiards", "e9cd8627f3ed1eef"),
    ("drum", "02b6ab51db9a2684"),
    ("hourglass", "3d1601efde4f2685"),
    ("floating-ball", "c5e4167c4e3e498c"),
    ("chain", "bb70d6bba275a5e0"),
    ("drape", "7942be368679d0cd"),
    ("dam-break", "10c40a3cbf1c3865"),
    ("cloth", "214b014c1cb9cc7c"),
    ("flag", "d18f390c68bf6e5c"),
    ("motor", "ea8edda8bdbd484b"),
    ("servo", "f68b3f25c2a99a9a"),
    ("arm", "96242fb3c9169fbc"),
    ("cart-pole", "2b9f4f694c038b8d"),
    ("cart-pole-plant", "8427e5d2c0fcae1e"),
    ("drone", "cc29c1f27b19a5f9"),
    ("quadrotor", "f2392327f6fa6e1e"),
    ("crane", "9e2a6f80a590aca0"),
];

/// These take seconds, so other ways of running them are compared after so many steps. By then each is in full contact.
const SLOW: [(&str, u64); 4] =
    [("drum", 70), ("hourglass", 100), ("floating-ball", 600), ("drape", 50)];

/// Writes an example to `m.toml`. Returns any flag that shortens it, and the hash that it then has.
fn write_example(folder: &Folder, name: &str, hash: &str) -> (String, String) {
    std::fs::write(folder.path("m.toml"), folder.stdout(&format!("new {name} -o -"))).unwrap();
    let Some((_, steps)) = SLOW.iter().find(|slow| slow.0 == name) else {
        return (String::new(), hash.to_owned());
    };
    let flag = format!("--steps {steps}");
    let hash = folder.json(&format!("run m.toml {flag}"))["hash"].as_str().unwrap().to_owned();
    (flag, hash)
}

#[test]
fn every_example_has_one_hash() {
    let folder = Folder::new();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples")).unwrap();
    let files =
        files.filter(|file| file.as_ref().unwrap().path().extension() == Some("toml".as_ref()));
    assert_eq!([files.count(), folder.stdout("new --list").lines().count()], [HASHES.len(); 2]);
    for (name, hash) in HASHES {
        let (length, shortened) = write_example(&folder, name, hash);
        if !length.is_empty() {
            assert_eq!(folder.json("run m.toml")["hash"], *hash, "{name}");
        }
        for backend in Backend::ALL {
            let line = format!("run m.toml {length} --backend {backend}");
            if backend.is_available() {
                assert_eq!(folder.json(&line)["hash"], shortened, "{name}: {line}");
            } else {
                folder.fails(&line, 2, "cannot run on this machine");
            }
        }
    }
}

#[test]
fn examples_of_particles_and_loops_keep_that_hash_on_any_threads_and_through_a_resume() {
    let folder = Folder::new();
    for (name, hash) in HASHES {
        let (length, hash) = &write_example(&folder, name, hash);
        let model = folder.read("m.toml");
        if model.contains("[[particles]]") || model.contains("[blocks.") {
            let summaries = [1, 2, 3, 8]
                .map(|threads| folder.json(&format!("run m.toml {length} --threads {threads}")));
            assert!(summaries.iter().all(|summary| summary["hash"] == *hash), "{name}");
            let steps = summaries[0]["steps"].as_u64().unwrap() * 3 / 7;
            folder.stdout(&format!("run m.toml --steps {steps} --threads 3 --checkpoint saved"));
            assert_eq!(
                folder.json(&format!("run m.toml {length} --every 7 --resume saved"))["hash"],
                *hash,
                "{name}"
            );
        }
    }
}

#[test]
fn every_example_keeps_that_hash_live_and_in_its_replay() {
    let folder = Folder::new();
    for (name, hash) in HASHES {
        let (length, hash) = &write_example(&folder, name, hash);
        let live =
            folder.json(&format!("live m.toml {length} --speed max --every 77 --log a.mcap"));
        assert_eq!([&live["hash"], &folder.json("replay a.mcap")["hash"]], [hash; 2], "{name}");
    }
}

#[test]
fn the_planets_energy_stays_bounded_while_eulers_grows() {
    let folder = Folder::new();
    folder.stdout("new outer-solar-system -o m.toml");
    let range = |flags: &str| {
        let energy = folder.json(&format!("run m.toml --every 1 {flags}"))["energy"].take();
        let [initial, min, max] =
            ["initial", "min", "max"].map(|key| energy[key].as_f64().unwrap());
        (max - min) / initial.abs()
    };
    let early = range("--duration 20000");
    let whole = range("");
    assert!(whole < 1.5 * early && whole < 1e-5, "{early}, {whole}");
    let early = range("--method euler --duration 20000");
    let whole = range("--method euler");
    assert!(early > 0.1 && whole > 2.0 * early, "{early}, {whole}");
}

#[test]
fn every_example_does_what_its_comment_says() {
    let folder = Folder::new();
    for (name, pointer, expected, tolerance) in [
        // 98·(1 − e⁻⁶).
        ("fall", "/final/x'", 97.75708228669, 1e-9),
        // 9·√(2/9.81).
        ("bouncing-ball", "/final/last_bounce", 4.0637127689, 1e-6),
        ("kepler", "/energy/min", -0.5, 1e-8),
        ("kepler", "/final/angular_momentum", 0.8, 1e-13),
        // g·(1 − cos 10°).
        ("double-pendulum", "/energy/max", 0.14903594295, 1e-7),
        ("henon-heiles", "/energy/max", 0.075 + 0.002 / 3.0, 1e-5),
        // 5·(1 − e⁻⁵·(cos 5ms·ω + (1000/ω)·sin 5ms·ω)), with ω = 1000·√99.
        ("rlc", "/final/u", 4.97236948347, 1e-8),
        ("figure-eight", "/final/bodies[0].x", 0.97000435669734, 1e-11),
        // The virial theorem gives 3π/64, and 5,000 stars a few percent of noise.
        ("cluster", "/final/kinetic", 0.1473, 0.005),
        ("melt", "/energy/initial", 4000.0 * -6.7733681 + 1.5 * 1.44 * 3999.0, 1e-3),
        // The last ball rises as high as the first began.
        ("cradle", "/metrics/highest", -0.4, 1e-3),
        // The chain had 0.1·9.81·5.5 J to fall.
        ("chain", "/energy/min", 0.0, 0.005 * 5.3955),
        ("pile", "/final/kinetic", 0.0, 1e-3),
        // Equipartition at a temperature of 1, less the motion of the whole.
        ("gas", "/final/kinetic", 1.5 * 999.0, 1e-6),
        // Half under water, its centre is at the level, which is (0.32 + π·0.12²/2)/0.8. It still bobs.
        ("floating-ball", "/metrics/height", 0.4283, 0.012),
        ("drape", "/final/kinetic", 0.0, 1e-3),
        // 0.3 kg, hanging straight down, has its centre half a metre below the pins.
        ("cloth", "/final/potential", -0.3 * 9.81 * 0.5, 0.05),
        // 0.2·cos 6.
        ("flag", "/final/gust", 0.192034, 1e-4),
        // At rest, K·i bears the load.
        ("motor", "/final/i", 1.0, 1e-5),
        ("motor", "/final/angle", 20.0, 1e-4),
        ("arm", "/metrics/worst_miss", 0.0, 1e-3),
        ("cart-pole", "/final/x", 1.0, 0.005),
        ("cart-pole", "/final/θ", 0.0, 0.002),
        ("drone", "/final/nav.gyro_z", 0.005, 3e-4),
        ("crane", "/final/potential", -9.81 * 2.075, 0.06),
        ("crane", "/metrics/arrived", 0.0, 6.0),
        // 0.45·12, less the diode's 0.37 V for 55% of the time and the switch's 0.086 V for the rest.
        ("buck", "/metrics/output", 5.4 - 0.55 * 0.373 - 0.45 * 0.086, 0.003),
        ("car", "/final/gear", 5.0, 0.5),
        // The first mode's energy is (N + 1)·sin²(π/(2·(N + 1))).
        ("fpu", "/energy/min", 0.074713277544, 1e-9),
        ("quadrotor", "/metrics/miss", 0.0, 0.15),
        ("kinetics", "/final/total", 1.0, 1e-14),
    ] {
        let file = folder.stdout(&format!("new {name} -o -"));
        std::fs::write(folder.path("m.toml"), file).unwrap();
        let value = folder.json("run m.toml").pointer(pointer).unwrap().as_f64().unwrap();
        assert!((value - expected).abs() < tolerance, "{name}: {pointer} is {value}");
    }
    folder.fails("run m.toml --method rk4", 1, "radau3");
}
