//! Look-up tables.

use evenstep::{Method, Model, Settings};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::bad_input::assert_refused;
use crate::{
    after, assert_all_near, assert_near, assert_same_bits, model_text, settings, with_files,
};

fn with_table(table: &str, equations: &str) -> String {
    format!("[tables.f]\n{table}\n{}", model_text("k = 2", equations))
}

fn values(table: &str, expression: &str) -> Vec<f64> {
    let model = Model::parse(&with_table(table, &format!("y = {expression}"))).unwrap();
    model.start(&Settings::new().steps(0)).unwrap().values()
}

const CURVE: &str = "axes = [0, 1, 3, 4, 7]\nvalues = [0, 2, 3, 1, 1.5]";

#[test]
fn outside_its_axis_a_table_holds_goes_on_or_fails() {
    assert_eq!(values(CURVE, "f([-1, 0, 0.5, 2, 3, 10])"), [0.0, 0.0, 1.0, 2.5, 3.0, 1.5]);
    assert_all_near(
        &values(&format!("{CURVE}\noutside = \"linear\""), "f([-1, 10])"),
        &[-2.0, 2.0],
        1e-15,
    );
    for equations in ["x' = f(t)", "y = f(t)"] {
        let strict =
            Model::parse(&with_table(&format!("{CURVE}\noutside = \"error\""), equations)).unwrap();
        let error = strict.run(&settings(Method::Rk4, "0.1").steps(99)).unwrap_err();
        assert!(error.tick() == Some(71) && error.help().contains("table `f`"), "{error}");
    }
}

/// The expected values are those of SciPy's `PchipInterpolator` and `RegularGridInterpolator`.
#[test]
fn monotone_cubics_are_those_of_scipy() {
    let cubic = format!("{CURVE}\ninterpolation = \"monotone-cubic\"");
    assert_all_near(
        &values(&cubic, "f([0.3, 1, 2.2, 3.5, 6])"),
        &[0.7455, 2.0, 2.8125714285714283, 2.0, 1.1481481481481481],
        1e-14,
    );
    let grid = "axes = [[0, 1, 3, 4], [0, 1, 2, 3]]\nvalues = [[0, 1, 5, 6], [2, 2, 3, 0], [3, 6, 7, 9], [1, 9, 8, 4]]\n\
                interpolation = \"monotone-cubic\"";
    assert_all_near(
        &values(grid, "f([0.3, 2.2, 3.5], [1.6, 0.4, 1.1])"),
        &[3.0610896000000003, 3.561759375251242, 7.4766564065094645],
        1e-14,
    );
}

#[test]
fn the_slope_of_a_straight_table_is_right_at_its_points_too() {
    for keys in [
        "",
        "interpolation = \"monotone-cubic\"",
        "interpolation = \"monotone-cubic\"\noutside = \"linear\"",
    ] {
        let table = format!("axes = [-1, 0, 0.5, 1, 2]\nvalues = [-3, 0, 1.5, 3, 6]\n{keys}");
        assert_all_near(
            &values(&table, "diff(f(t + [-1, 0, 0.5, 0.7, 1, 2]), t)"),
            &[3.0; 6],
            1e-14,
        );
    }
}

#[test]
fn a_table_of_time_is_integrated_exactly_at_any_step() {
    for (table, area) in [(CURVE, 12.8), ("axes = [0, 2, 4, 6]\nvalues = [0, 3, 1, 2]", 13.4)] {
        let model = Model::parse(&with_table(table, "x' = f(t)")).unwrap();
        assert_near(
            after(&model, &settings(Method::Rk4, "0.77"), 10).get("x").unwrap(),
            area,
            1e-13,
        );
    }
}

#[test]
fn its_slopes_serve_implicit_methods_with_the_same_bits_everywhere() {
    assert_eq!(values(CURVE, "diff(f(k^2/2), k)"), [1.0]);
    let table = format!("{CURVE}\ninterpolation = \"monotone-cubic\"");
    let model =
        Model::parse(&with_table(&table, "x'' = k - 3*f(x) - x' + f(t)/9\ny = f(x)")).unwrap();
    for method in [Method::Rk4, Method::Radau3] {
        assert_same_bits(&model, &settings(method, "0.05"), 100, "k", 2.0);
    }
}

#[test]
fn a_check_trusts_a_fine_step_through_a_tables_kinks_and_finds_a_narrow_spike() {
    let checked = |table, equations, dt, steps| {
        let model = Model::parse(&with_table(table, equations)).unwrap();
        model
            .check(&settings(Method::Rk4, dt).steps(steps))
            .unwrap()
            .verdict
            .eq(&evenstep::Verdict::Trusted)
    };
    assert!(checked(CURVE, "x' = 1 + f(x)", "0.01", 300));
    let spike = "axes = [0, 0.5123, 0.5124, 0.5125, 9]\nvalues = [0, 0, 1e4, 0, 0]";
    assert!(!checked(spike, "x' = 1\ny' = 1 + f(x)", "0.1", 10));
}

#[test]
fn files_are_read_as_people_save_them() {
    let text = with_table("file = \"f.csv\"", "y = f([1000, 1500, 3000], [0, 0.25, 1])");
    for file in [
        ",0,0.5,1\n1000,1,2,4\n2000,3,6,7\n3000,5,8,9\n",
        "rpm\\throttle;0;0,5;1\r\n1000;1;2;4\r\n2000;3;6;7\r\n3000;5;8;9\r\n",
        "\t0\t0.5\t1\n1000\t1\t2\t4\n2000\t3\t6\t7\n3000\t5\t8\t9\n",
        "Engine map,,,\n,0,0.5,1\n1000,1,2,4\n2000,3,6,7\n3000,5,8,9\n",
        "# Nm\nrpm 0 0.5 1\n1000 1 2 4\n2000 3 6 7\n3000 5 8 9\n",
        "rpm,throttle,torque (Nm)\n3000,1,9\n1000,0,1\n2000,0,3\n3000,0,5\n1000,0.5,2\n2000,0.5,6\n\
         3000,0.5,8\n1000,1,4\n2000,1,7\n",
    ] {
        let (model, _folder) = with_files(&text, &[("f.csv", file)]);
        assert_eq!(
            model.unwrap().start(&Settings::new().steps(0)).unwrap().values(),
            [1.0, 3.0, 9.0],
            "{file}"
        );
    }
    for (file, words) in [
        (",0,1\n1000,1,2\n900,3,4\n", "row 3: this axis does not increase"),
        ("a,b,c\n0,0,1\n0,1,2\n1,0,3\n", "do not fill a grid of 2 × 2"),
        ("a,b,c\n0,0,1\n0,1,2\n1,0,3\n0,1,5\n", "row 5: an earlier row has the same point"),
        (",0,1\n1000,1,\n2000,3,4\n", "row 2"),
    ] {
        let error = with_files(&text, &[("f.csv", file)]).0.unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn an_axis_of_time_is_put_in_the_unit_of_the_calls() {
    let value = |keys: &str, call: &str, file: &str| {
        let text = with_table(&format!("file = 'f.csv'\n{keys}"), &format!("y = {call}"));
        let (model, _folder) = with_files(&text, &[("f.csv", file)]);
        model.map(|model| model.start(&Settings::new().steps(0)).unwrap().values()[0])
    };
    let list = "time (ms),speed\n0,0\n500,8\n";
    let grid = "t [min],0,1\n0,0,0\n2,8,8\n";
    assert_eq!(value("argument_unit = 's'", "f(0.25)", list).unwrap(), 4.0);
    assert_eq!(value("argument_unit = 'ms'", "f(250)", list).unwrap(), 4.0);
    assert_eq!(value("argument_unit = 's'", "f(60, 0)", grid).unwrap(), 4.0);
    assert_eq!(value("", "f(250)", &list.replace("(ms)", "(s)")).unwrap(), 4.0);
    crate::assert_refused(value("", "f(t)", list), "not in seconds");
    crate::assert_refused(value("", "f(t, 0)", grid), "not in seconds");
    crate::assert_refused(
        value("argument_unit = 's'", "f(t)", "0,0\n1,1\n"),
        "no axis with a unit",
    );
}

#[test]
fn faults_name_their_place() {
    for (table, equations, words) in [
        ("axes = [0, 2, §2]\nvalues = [1, 2, 3]", "y = f(t)", &["does not increase"][..]),
        (
            "axes = [[0, 1], [0, 1]]\nvalues = [[1, 2], §[3]]",
            "y = f(t, t)",
            &["1 item", "2 points"],
        ),
        ("axes = [0, 1]\nvalues = [1, §nan]", "y = f(t)", &["finite"]),
        (CURVE, "y = §f(t, 1)", &["1 argument"]),
        (CURVE, "y = §ff(t)", &["`f`"]),
    ] {
        assert_refused(&with_table(table, equations), words);
    }
}

fn any_axis() -> impl Strategy<Value = Vec<f64>> {
    (prop::collection::vec(0.1..2.0, 2..7), any::<bool>()).prop_map(|(gaps, is_even)| {
        let step = |at: &mut f64, gap: &f64| {
            Some(std::mem::replace(at, *at + if is_even { 0.3 } else { *gap }))
        };
        gaps.iter().scan(-1.0, step).collect()
    })
}

/// Of numbers that are spread over the grid with no pattern.
fn entry(indices: [usize; 3]) -> f64 {
    libm::sin((1 + 7 * indices[0] + 59 * indices[1] + 433 * indices[2]) as f64)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(19), cases: 100, ..Default::default() })]

    /// The truth is a sum over the whole grid of each value times its hat function.
    #[test]
    fn three_axes_are_interpolated_linearly(axes in [any_axis(), any_axis(), any_axis()], point in [-1.5..3.0, -1.5..3.0, -1.5..3.0]) {
        let hat = |axis: usize, knot: usize| {
            let points = &axes[axis];
            let x = f64::clamp(point[axis], points[0], points[points.len() - 1]);
            let side = if x < points[knot] { knot - 1 } else { knot + 1 };
            points.get(side).map_or(1.0, |other| ((x - other) / (points[knot] - other)).max(0.0))
        };
        let mut expected = 0.0;
        let mut grid = vec![vec![vec![0.0; axes[2].len()]; axes[1].len()]; axes[0].len()];
        for (i, plane) in grid.iter_mut().enumerate() {
            for (j, row) in plane.iter_mut().enumerate() {
                for (k, value) in row.iter_mut().enumerate() {
                    *value = entry([i, j, k]);
                    expected += *value * hat(0, i) * hat(1, j) * hat(2, k);
                }
            }
        }
        let [x, y, z] = point;
        let found = values(&format!("axes = {axes:?}\nvalues = {grid:?}"), &format!("f({x}, {y}, {z})"));
        prop_assert!((found[0] - expected).abs() < 1e-13, "{found:?} against {expected}");
    }
}

#[test]
fn uneven_axes_of_time_and_of_a_state_have_the_same_bits_everywhere() {
    // The points of time fall on ticks, where a step must keep to its own side of each.
    let text = crate::model_text(
        "k = 0.63",
        "x'' = gain(t, x) - k*x\nslope = diff(gain(t, x), t)\ny' = slope",
    ) + "[tables.gain]\naxes = [[0, 0.5, 1.5, 4], [-1, 0.1, 0.2, 3]]\n\
           values = [[1, 2, 0, 1], [3, -1, 2, 0], [0, 1, 1, -2], [2, 0, -1, 1]]";
    let model = Model::parse(&text).unwrap();
    crate::assert_same_bits(&model, &settings(Method::Rk4, "0.125"), 40, "k", 0.63);
    crate::assert_same_bits(&model, &settings(Method::Gauss4, "0.125"), 40, "k", 0.63);
}
