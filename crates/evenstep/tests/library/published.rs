//! Public data with published answers, in the folder that `EVENSTEP_DATA` names.

use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

use evenstep::particles::{Gravity, Group, Scene};
use evenstep::{Method, Model, Settings, Simulation};

use crate::{after, assert_near, model, settings, time};

fn data(name: &str) -> PathBuf {
    Path::new(&std::env::var_os("EVENSTEP_DATA").expect("EVENSTEP_DATA is not set")).join(name)
}

/// A model whose first group is that file, and which goes on with `rest`.
fn from_file(name: &str, rest: &str) -> Model {
    Model::parse(&format!("[[particles]]\nfile = '{}'\n{rest}", data(name).display())).unwrap()
}

fn at_start(model: &Model) -> Simulation {
    model.start(&Settings::new().steps(0)).unwrap()
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn euler_reproduces_the_reference_fmus() {
    for (file, equations, dt) in [
        ("Dahlquist_out.csv", "x' = -x\nx(0) = 1", "0.1"),
        ("VanDerPol_out.csv", "x0' = x1\nx1' = (1 - x0^2)*x1 - x0\nx0(0) = 2", "0.01"),
    ] {
        let table = std::fs::read_to_string(data("reference-fmus").join(file)).unwrap();
        let mut simulation = model("", equations).start(&settings(Method::Euler, dt)).unwrap();
        for line in table.lines().skip(1) {
            let ours = std::iter::once(simulation.time()).chain(simulation.values());
            line.split(',')
                .zip(ours)
                .for_each(|(cell, ours)| assert_near(ours, cell.parse().unwrap(), 1e-12));
            simulation.step(1).unwrap();
        }
        assert!(simulation.tick() > 100);
    }
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn nists_configurations_have_their_energies() {
    for (file, side, cutoff, energy, digit) in [
        ("lj-1", 10, 3, -4351.5, 0.1),
        ("lj-1", 10, 4, -4467.5, 0.1),
        ("lj-4", 8, 3, -16.790, 0.001),
        ("lj-4", 8, 4, -17.060, 0.001),
    ] {
        for kind in ["kind = 'lennard-jones'", "kind = 'pair'\npotential = '4*(r^-12 - r^-6)'"] {
            let rest = format!(
                "[space]\nperiodic = [{side}, {side}, {side}]\n[[forces]]\n{kind}\ncutoff = {cutoff}"
            );
            let model = from_file(&format!("lennard-jones/{file}.xyz"), &rest);
            assert_near(at_start(&model).get("potential").unwrap(), energy, digit / 2.0);
        }
    }
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn the_figure_eight_closes_after_its_period() {
    let model = from_file("orbits/figure_eight.csv", "[[forces]]\nkind = 'gravity'");
    let settings =
        Settings::new().method(Method::KahanLi8).duration(time("6.32591398292621")).steps(1000);
    let [first, last] = [0, 1000].map(|steps| {
        let simulation = after(&model, &settings, steps);
        let world = simulation.particles().unwrap();
        [world.positions().concat(), world.velocities().concat()].concat()
    });
    first.into_iter().zip(last).for_each(|(first, last)| assert_near(last, first, 1e-11));
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn the_benchmarks_games_bodies_have_their_energies() {
    let read = at_start(&from_file("orbits/benchmarksgame_nbody.csv", ""));
    let read = read.particles().unwrap();
    let rows = |axes: [&[f64]; 3], scale: f64| {
        (0..5).map(|id| axes.map(|axis| scale * axis[id])).collect::<Vec<_>>()
    };
    let mut velocities = rows(read.velocities(), 365.24);
    velocities[0] =
        ["x", "y", "z"].map(|axis| -365.24 * read.get(&format!("momentum.{axis}")).unwrap());
    let masses: Vec<f64> = read.masses().iter().map(|mass| TAU * TAU * mass).collect();
    let bodies = Group::new(rows(read.positions(), 1.0)).velocities(velocities).masses(masses);
    let mut world = Scene::new()
        .group(bodies)
        .force(Gravity::new(1.0))
        .start(Method::SymplecticEuler, time("0.01"))
        .unwrap();
    assert_near(world.get("energy").unwrap(), -0.169075164, 5e-10);
    world.step(1000).unwrap();
    assert_near(world.get("energy").unwrap(), -0.169087605, 5e-10);
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn the_apron_hangs() {
    let rest = "mass = 1e-3\npinned = 'y > 0.78'\n\
        [[forces]]\nkind = 'springs'\nstiffness = 500\ndamping = 0.02\nbending = 20\n\
        [[forces]]\nkind = 'field'\nacceleration = [0, -9.81, 0]\n\
        [[forces]]\nkind = 'field'\nacceleration = ['-5*vx', '-5*vy', '-5*vz']";
    let model = from_file("meshes/apron_0.obj", rest);
    let settings = settings(Method::SymplecticEuler, "2e-4");
    let lowest = |simulation: &Simulation| {
        simulation.particles().unwrap().positions()[1].iter().copied().fold(f64::INFINITY, f64::min)
    };
    let start = at_start(&model);
    let end = after(&model, &settings, 25_000);
    assert!(
        start.notes().iter().any(|note| note.starts_with("32 edges join coincident")),
        "{:?}",
        start.notes()
    );
    assert!(
        end.get("kinetic").unwrap() < 1e-5
            && end.get("energy").unwrap() < start.get("energy").unwrap()
    );
    assert_near(lowest(&end), lowest(&start), 0.15);
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn momenta_without_masses_are_those_of_the_element() {
    let argon = at_start(&from_file("xyz/lj-traj.xyz", "name = 'a'"));
    assert_near(argon.get("a[0].vx").unwrap(), -0.81414155 / 39.948, 1e-15);
    assert_eq!((argon.particles().unwrap().count(), argon.notes().len()), (100, 2));
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn a_planar_filter_follows_the_withheld_fixes_of_the_drive() {
    let text =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/drive.toml"))
            .unwrap();
    let text =
        text.replace("file = \"", &format!("file = \"{}/", data("imu-gps/comma2k19").display()));
    let miss = |text: &str, thinning| {
        Model::parse(text)
            .unwrap()
            .run(&Settings::new().set("thinning", thinning))
            .unwrap()
            .summary()
            .metrics[0]
            .1
    };
    assert!(miss(&text, 10.0) < 0.5 && miss(&text, 30.0) < 1.2);
    assert!(miss(&text.replace("imu.ahead", "0").replace("imu.turn", "0"), 30.0) > 1.2);
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn every_log_is_an_input_as_it_is() {
    let folders = ["logs", "imu-gps/comma2k19", "imu-gps/walk"]
        .map(|folder| std::fs::read_dir(data(folder)).unwrap());
    let paths: Vec<PathBuf> =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 11, "some of the logs are missing: {paths:?}");
    for path in paths {
        let text = format!(
            "run = {{ dt = 0.01, duration = 5, origin = 'first-sample' }}\ninputs.log.file = '{}'",
            path.display()
        );
        let model = Model::parse(&text).unwrap();
        let rows = model.run(&Settings::new()).unwrap();
        let changes =
            |name: &String| rows.signal(name).unwrap().windows(2).any(|pair| pair[0] != pair[1]);
        assert!(
            model.signals().len() >= 2
                && (model.signals().iter().any(changes) || text.contains("step_test")),
            "{path:?}"
        );
    }
}

/// One file has seconds since 1970 and the other dates. The fixes start at 17:30:39.749, and the IMU
/// at 1756402240.961, which is 17:30:40.961.
#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn the_walks_two_clocks_line_up() {
    let [imu, gnss] = ["imu_1730_sf.csv", "gnss_1730_sf.pos"]
        .map(|name| data("imu-gps/walk").join(name).display().to_string());
    let text = format!(
        "run.dt = '1 ms'\ninputs.up = {{ file = '{imu}', column = 4, default = 0 }}\ninputs.lat = {{ file = '{gnss}', column = 'latitude' }}"
    );
    let model = Model::parse(&text).unwrap();
    assert_eq!(
        [1211, 1212].map(|tick| after(&model, &Settings::new(), tick).values()),
        [[0.0, 40.0966916], [1.0109805, 40.0966916]]
    );
}

#[test]
#[ignore = "needs EVENSTEP_DATA"]
fn a_heaters_step_test_is_fitted_as_scipy_fits_it() {
    let text = format!(
        r#"
        run = {{ dt = 0.02, duration = 573 }}
        parameters = {{ K = 0.3, tau1 = 100, tau2 = 20, lag = 8 }}
        inputs.log = {{ file = '{}', columns = {{ power = 2, T = 3 }} }}
        system.equations = "tau1*a' = K*delay(log.power, lag) - a \n tau2*b' = a - b"
        metrics.error = {{ rms = "299.53 + b - log.T", at = "log" }}
        "#,
        data("logs/tclab_data_step_test.csv").display()
    );
    let names = ["K", "tau1", "tau2", "lag"];
    let fitted = Model::parse(&text).unwrap().fit(&names, "error", &Settings::new()).unwrap();
    assert_eq!(fitted.verdict, evenstep::FitVerdict::Fitted);
    assert_near(fitted.metric, 0.313, 5e-4);
    let expected = [(0.3626, 5e-5), (136.5, 0.05), (10.0, 0.05), (4.7, 0.05)];
    for (found, (value, last_digit)) in fitted.parameters.iter().zip(expected) {
        assert_near(found.value, value, last_digit);
    }
}
